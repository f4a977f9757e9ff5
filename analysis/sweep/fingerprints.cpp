#include "analysis/sweep/fingerprints.hpp"

#include <fmt/core.h>

#include <fstream>

#include "config/yaml.hpp"
#include "core/inputs.hpp"
#include "core/pipes.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "model/checkpoint/hugging_face.hpp"
#include "policy/plugins.hpp"
#include "workload/sessions/agent_files.hpp"

namespace epsim {
namespace {

constexpr int max_file_chain = 16;  // deeper than any chain of `base` that loads

std::uint64_t chained(std::uint64_t digest, std::uint64_t next) {
  return mix_bits(mix_bits(digest) + next);
}

std::uint64_t chained(std::uint64_t digest, std::string_view text) {
  return chained(digest, std::hash<std::string_view>{}(text));
}

std::uint64_t digest_bytes(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<char> piece(1 << 18);
  std::uint64_t digest = 1;
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0)
    digest = chained(digest, std::string_view(piece.data(), file.gcount()));
  return digest;
}

}  // namespace

Fingerprints::Fingerprints(const Grid& grid) : grid_(grid) {
  const SweepSettings& sweep = grid.settings();
  // The program holds the built-in files as well as the model.
  common_ = chained(digest_bytes("/proc/self/exe"), digest_node(grid.source(), 0));
  common_ =
      chained(common_, fmt::format("{} {} {} {}", sweep.phase ? phase_name(*sweep.phase) : "run",
                                   sweep.batch.value_or(0), sweep.context.value_or(0),
                                   sweep.pool.value_or("")));
  for (const Path& plugin : loaded_plugins())
    common_ = chained(common_, digest_input(plugin, max_file_chain));
  for (const Axis& axis : grid.axes()) {
    std::vector<std::uint64_t>& digests = values_.emplace_back();
    for (const std::vector<Node>& values : axis.values) {
      std::uint64_t& digest = digests.emplace_back();
      for (std::size_t k = 0; k < values.size(); ++k)
        digest = chained(chained(digest, axis.keys[k]), digest_node(values[k], 0));
    }
  }
}

// Any text that names a file counts as one, so that no new setting can be forgotten here.
std::uint64_t Fingerprints::digest_node(const Node& node, int depth) {
  std::uint64_t digest = chained(static_cast<std::uint64_t>(node.kind), node.text);
  for (const Node& child : node.children)
    digest = chained(chained(digest, child.key), digest_node(child, depth));
  if (node.text.empty() || node.key == "name") return digest;
  const Path path = rereadable(resolve_path(node.text, node.base));
  std::error_code counts_as_absent;
  const std::filesystem::file_status status = std::filesystem::status(path, counts_as_absent);
  if (std::filesystem::is_other(status)) {
    throw InputError(node.where, in_quotes(node.text) + " is a device",
                     "every point reads it again, so save it to a file");
  }
  if (path.filename() == "config.json" || is_directory(status)) {
    const auto of_model = checkpoint_files(path);
    for (const Path& file : node.key == "trace" ? agent_session_files(path)
                                                : std::vector(of_model.begin(), of_model.end())) {
      if (std::filesystem::is_regular_file(file, counts_as_absent))
        digest = chained(digest, digest_input(file, max_file_chain));
    }
  }
  return std::filesystem::is_regular_file(status) ? chained(digest, digest_input(path, depth))
                                                  : digest;
}

std::uint64_t Fingerprints::digest_input(const Path& file, int depth) {
  const auto [entry, is_new] = inputs_.try_emplace(file);
  Input& input = entry->second;
  if (!is_new) return input.digest;
  record_input(file);
  input.written = std::filesystem::last_write_time(file);
  input.digest = digest_bytes(file);
  const std::string type = file_type(file);
  if (depth == max_file_chain || type == ".csv" || type == ".jsonl") return input.digest;
  try {
    // A profile or a traffic description may build on another.
    input.digest = chained(input.digest, digest_node(load_yaml(file), depth + 1));
  } catch (const InputError&) {
    // Not YAML, or else broken, which the points that use it will say.
  }
  return input.digest;
}

std::string Fingerprints::of(std::size_t run) const {
  const std::size_t seeds = grid_.settings().seeds;
  const std::vector<std::size_t> positions = grid_.positions(run / seeds);
  std::uint64_t digest = chained(common_, run % seeds);
  for (std::size_t axis = 0; axis < positions.size(); ++axis)
    digest = chained(digest, values_[axis][positions[axis]]);
  return fmt::format("{:016x}", digest);
}

void Fingerprints::check_unchanged() const {
  for (const auto& [file, input] : inputs_) {
    std::error_code counts_as_changed;
    if (std::filesystem::last_write_time(file, counts_as_changed) != input.written) {
      throw InputError({file}, "the file changed while the sweep was running",
                       "run the same command again");
    }
  }
}

}  // namespace epsim
