#include "results/result_folder.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "core/error.hpp"
#include "io/output_file.hpp"

namespace epsim {
namespace {

/// By kind. The first file shows that the others beside it belong to a result.
const std::array<std::vector<std::string>, 4> files_of_results = {
    {{"summary.json", "timeseries.csv", "scenario.yaml", "report.html"},
     {"plan.json", "scenario.yaml", "to-buy.yaml", "long-prompt-pool.yaml", "report.html"},
     {"sweep.json", "results.csv", "report.html"},
     {"validation.json", "scenario.yaml", "report.html"}}};

/// A result's scenario states every key, down to the last, which people seldom write.
bool is_written_out(const Path& scenario) {
  std::ifstream file(scenario);  // unlike `read_file`, this does not make it an input
  std::string line;
  if (!std::getline(file, line) || !line.starts_with("version: ")) return false;
  while (std::getline(file, line) && !line.starts_with("reference:")) continue;
  return file.good();
}

bool is_of_a_result(const Path& file) {
  if (file.extension() == ".gz") return exists(file.parent_path() / "summary.json");  // a trace
  const auto has_it = [&](const std::vector<std::string>& names) {
    return std::count(names.begin(), names.end(), file.filename()) > 0 &&
           std::filesystem::exists(file.parent_path() / names.front());
  };
  return std::any_of(files_of_results.begin(), files_of_results.end(), has_it) &&
         (file.extension() != ".yaml" || is_written_out(file));
}

}  // namespace

void check_result_folder(const Path& folder, ResultKind kind, std::vector<std::string> names) {
  const std::vector<std::string>& usual = files_of_results[static_cast<std::size_t>(kind)];
  names.insert(names.begin(), usual.begin(), usual.end());
  check_writable(folder, names);
  for (const std::string& name : names) {
    const Path file = folder / name;
    if (!is_regular_file(file) || std::filesystem::is_empty(file) || is_of_a_result(file)) continue;
    throw InputError({file}, "an output would replace this file, which is not of an earlier result",
                     "write the output to another folder, or remove the file");
  }
}

}  // namespace epsim
