#include "analysis/calibrate/timings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/calibrate/collector_tables.hpp"
#include "analysis/calibrate/unknown_column.hpp"

namespace epsim {
namespace {

const std::vector<std::string> text_columns{"kernel", "precision", "uses_nvlink", "note",
                                            "model",  "layer",     "with_cast"};
const std::vector<std::string> fraction_columns{"time_us", "rows", "active", "held"};
const std::vector<std::string> count_columns{
    "m",       "n",      "k",        "groups",   "batch",        "context",
    "queries", "heads",  "kv_heads", "key_size", "value_size",   "ep",
    "tokens",  "hidden", "top_k",    "window",   "attention_tp", "width",
    "gpus",    "bytes"};

void pass_over_unknown_columns(const CsvReader& csv) {
  std::set<std::string> known;
  for (const auto* names : {&text_columns, &fraction_columns, &count_columns}) {
    for (const std::string& name : *names) known.insert(column_key(name));
  }
  std::vector<std::string> absent = {"groups",   "precision",  "batch", "queries",
                                     "kv_heads", "value_size", "top_k", "uses_nvlink"};
  std::erase_if(absent, [&](const std::string& each) { return csv.column(each).has_value(); });
  for (const std::string& name : csv.header()) {
    if (!known.contains(column_key(name))) pass_over_column(name, absent, csv.where());
  }
}

void read_own_layout(CsvReader& csv, std::vector<TimingRow>& rows) {
  pass_over_unknown_columns(csv);
  const auto present = [&](const std::vector<std::string>& names) {
    std::map<std::string, std::size_t> columns;
    for (const std::string& name : names) {
      if (const std::optional<std::size_t> column = csv.column(name)) columns[name] = *column;
    }
    return columns;
  };
  const auto texts = present(text_columns);
  const auto fractions = present(fraction_columns);
  const auto counts = present(count_columns);
  while (csv.next()) {
    TimingRow& row = rows.emplace_back(TimingRow{csv.where()});
    const auto copy = [&](const auto& columns, const auto& read) {
      for (const auto& [name, column] : columns) {
        if (!csv.text(column).empty()) row.cells[name] = fmt::to_string(read(column));
      }
    };
    copy(texts, [&](std::size_t column) { return csv.text(column); });
    copy(fractions, [&](std::size_t column) { return csv.number(column); });
    copy(counts, [&](std::size_t column) { return csv.count(column); });
    if (rows.size() > max_measurements) {
      throw InputError(csv.where(), "over " + with_commas(max_measurements) + " measurements",
                       "average repeated shapes, or keep a sample");
    }
  }
}

std::vector<Path> files_in(const std::vector<std::string>& paths) {
  std::vector<Path> files;
  for (const std::string& path : paths) {
    if (!is_directory(Path(path))) {
      files.emplace_back(path);
      continue;
    }
    std::set<Path> sorted;
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      if (file_type(entry.path()) == ".csv") sorted.insert(entry.path());
    }
    files.insert(files.end(), sorted.begin(), sorted.end());
  }
  return files;
}

}  // namespace

Timings read_timings(const std::vector<std::string>& paths, const std::vector<Gpu>& gpus) {
  Timings timings;
  CollectorTables collected(gpus, timings);
  for (const Path& file : files_in(paths)) {
    CsvReader csv(
        file,
        [](const std::vector<std::string>& keys) {
          return std::ranges::any_of(keys, [](const std::string& key) {
            return key == "kernel" || key == "timeus" || key == "dispatchus";
          });
        },
        "the header needs the columns kernel and time_us, and the shapes in docs/calibration.md");
    if (collected.read(csv)) continue;
    if (!csv.column("kernel")) {
      throw InputError(csv.where(),
                       "there is no column `kernel`, and this is no table that epsim knows",
                       "add that column, as in docs/calibration.md");
    }
    if (gpus.size() > 1) {
      throw InputError(csv.where(), "this table does not say which GPU it was timed on",
                       "give it with one --gpu");
    }
    read_own_layout(csv, timings.by_gpu[gpus.front().name]);
  }
  collected.finish();
  for (const Gpu& gpu : gpus) {
    if (!timings.by_gpu[gpu.name].empty()) continue;
    throw InputError({paths.front()}, "there are no measurements of " + gpu.name,
                     "add a row for each timed kernel");
  }
  return timings;
}

}  // namespace epsim
