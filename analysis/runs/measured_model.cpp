// Whether a benchmark's result is of the scenario's model. All that a result has is the name under
// which the server offered it.

#include <fmt/format.h>

#include "analysis/launch/checkpoints.hpp"
#include "analysis/runs/bench_result.hpp"
#include "core/text.hpp"
#include "io/csv_reader.hpp"
#include "model/sizes.hpp"

namespace epsim {
namespace {

bool have_same_shapes(const Model& a, const Model& b) {
  return a.layers == b.layers && a.hidden == b.hidden && a.dense_layers == b.dense_layers &&
         a.experts.routed == b.experts.routed && a.vocabulary == b.vocabulary &&
         a.knees.count == b.knees.count;
}

/// The counts of parameters that a name states: 30 billion in Qwen3-30B-A3B.
std::vector<double> sizes_in(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '_' || c == '/' || c == ':'; }, '-');
  std::vector<double> sizes;
  for (const std::string& word : split(lower_case(name), '-')) {
    if (!word.ends_with('b')) continue;
    if (const std::optional<double> billions = parse_number(word.substr(0, word.size() - 1)))
      sizes.push_back(*billions * 1e9);
  }
  return sizes;
}

/// Nothing if the name does not tell.
std::optional<bool> is_named_by(const Model& model, const std::string& name) {
  if (const std::optional<ModelChoice> known = launch::identify_checkpoint(name))
    return have_same_shapes(load_model(known->model), model);
  const std::vector<double> sizes = sizes_in(name);
  if (sizes.empty()) {
    const bool has_its_name = column_key(name).find(column_key(model.name)) != std::string::npos;
    return has_its_name ? std::optional(true) : std::nullopt;
  }
  // Names round their sizes, and some give only the active parameters.
  const ModelSize size = size_of(model);
  return std::any_of(sizes.begin(), sizes.end(), [&](double stated) {
    return std::abs(size.parameters / stated - 1) < 0.25 ||
           std::abs(size.active_parameters / stated - 1) < 0.05;
  });
}

}  // namespace

void check_model(const ToolResult& result, const std::string& name, const Path& model) {
  if (name.empty()) return;
  const Model simulated = load_model(model);
  const std::optional<bool> is_same = is_named_by(simulated, name);
  if (!is_same) {
    return result.warn_once(
        fmt::format("its model is called {}, which is taken to be the scenario's {}",
                    in_quotes(name), simulated.name));
  }
  if (*is_same) return;
  throw InputError(result.where,
                   fmt::format("it was measured on {}, but the scenario's model is {}",
                               in_quotes(name), simulated.name),
                   "give --scenario the deployment that was measured; if the server only used that "
                   "name for the scenario's model, take it out of the result");
}

}  // namespace epsim
