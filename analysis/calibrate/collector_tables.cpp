#include "analysis/calibrate/collector_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/calibrate/collector_rows.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

/// A table with no column for its GPU has it in its name, as gemm_h100.csv does. nvl72 is the first
/// GPU that comes in racks. With no such word it is the only GPU's.
std::string gpu_in_name(const Path& file, const std::vector<Gpu>& gpus) {
  std::vector<std::string> known = builtin_names(gpu_folder);
  for (const Gpu& gpu : gpus) known.push_back(lower_case(gpu.name));
  const std::string name = lower_case(file.filename().string());
  for (const std::string& word : split(name.substr(0, name.find(".csv")), '_')) {
    if (std::ranges::count(known, word) > 0) return word;
    if (word != "nvl72") continue;
    const auto rack = std::ranges::find_if(gpus, &Gpu::has_racks);
    return rack != gpus.end() ? lower_case(rack->name) : word;
  }
  if (gpus.size() == 1) return known.back();
  throw InputError({file.string()}, "this table does not say which GPU it was timed on",
                   "add a column `gpu`, or put the GPU in its name, as in gemm_h100.csv");
}

}  // namespace

bool CollectorTables::read(CsvReader& csv) {
  constexpr int most_rows = 1'000'000;
  const RowReader read_row = row_reader_for(csv);
  if (read_row == nullptr) return false;
  const std::optional<std::size_t> own_gpu = csv.column("gpu");
  const std::optional<std::size_t> engine = csv.column("engine");
  const std::string of_file = own_gpu ? "" : gpu_in_name(csv.where().file, gpus_);
  for (int rows = 1; csv.next(); ++rows) {
    if (rows > most_rows)
      throw InputError(csv.where(), "over " + with_commas(most_rows) + " rows", "keep a sample");
    const std::string name = own_gpu ? lower_case(csv.text(*own_gpu)) : of_file;
    const auto gpu =
        std::ranges::find(gpus_, name, [](const Gpu& each) { return lower_case(each.name); });
    const CollectedRow row =
        gpu != gpus_.end() ? read_row(csv, *gpu) : CollectedRow{{}, "other GPUs"};
    if (row.kernels.empty()) ++timings_.left_out[row.why_left_out];
    for (const CollectedRow::Kernel& kernel : row.kernels) {
      auto& by_engine = shapes_[gpu->name][kernel.cells];
      const std::string by(engine ? csv.text(*engine) : "");
      const auto begun = std::ranges::find_if(by_engine, [&](const auto& each) {
        return each.first == by && each.second.missing_parts > 0;
      });
      Timed& timed =
          (begun != by_engine.end() ? begun
                                    : by_engine.emplace(by, Timed{csv.where(), 0, kernel.parts}))
              ->second;
      timed.time_us += kernel.time_us;
      --timed.missing_parts;
    }
  }
  return true;
}

void CollectorTables::finish() {
  for (const auto& [gpu, shapes] : shapes_) {
    std::vector<TimingRow> rows;
    for (const auto& [cells, by_engine] : shapes) {
      const Timed* fastest = nullptr;
      for (const auto& [engine, timed] : by_engine) {
        if (timed.missing_parts > 0) {
          ++timings_.left_out["half of a measurement"];
          continue;
        }
        if (fastest != nullptr) ++timings_.left_out["a shape that was also timed faster"];
        if (fastest == nullptr || timed.time_us < fastest->time_us) fastest = &timed;
      }
      if (fastest == nullptr) continue;
      rows.push_back({fastest->where, cells});
      rows.back().cells["time_us"] = fmt::to_string(fastest->time_us);
      if (rows.size() > max_measurements) {
        throw InputError(fastest->where,
                         fmt::format("over {} shapes for {}", with_commas(max_measurements), gpu),
                         "keep a sample");
      }
    }
    Random random(0, "order of timings");
    for (std::size_t left = rows.size(); left > 1; --left)
      std::swap(rows[left - 1], rows[random.below(static_cast<std::uint32_t>(left))]);
    std::ranges::move(rows, std::back_inserter(timings_.by_gpu[gpu]));
  }
}

}  // namespace epsim
