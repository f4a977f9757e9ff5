#include "analysis/launch/checkpoints.hpp"

#include "model/model.hpp"

namespace epsim::launch {

std::optional<ModelChoice> identify_checkpoint(const std::string& name) {
  if (std::error_code absent; is_regular_file(Path(name) / "config.json", absent))
    return ModelChoice{resolve_path(name, {})};
  return find_checkpoint(name);
}

CheckpointName checkpoint_for(const Path& model, Precision weights, const std::string& given) {
  if (const std::optional<ModelChoice> named = find_checkpoint(given);
      given.find('/') != std::string::npos && named && named->model == model &&
      named->format() == weights)
    return {given};
  if ((is_directory(model) || model.filename() == "config.json") &&
      load_model(model).formats.weights == weights)
    return {is_directory(model) ? model : model.parent_path()};
  const std::optional<std::string> published =
      is_builtin(model) ? repository_of(model.stem(), weights) : std::nullopt;
  if (published) return {*published};
  return {"./" + model.stem().string() + "-" + format_of(weights).name, false};
}

}  // namespace epsim::launch
