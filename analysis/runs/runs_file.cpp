#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/calibrate/unknown_column.hpp"
#include "analysis/runs/run_row.hpp"
#include "analysis/runs/scenario_rows.hpp"
#include "config/values.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "io/csv_reader.hpp"
#include "io/date_reader.hpp"
#include "model/checkpoint/hub.hpp"
#include "model/sizes.hpp"
#include "scenario/deployment.hpp"

namespace epsim {
namespace {

enum class Cell { text, count, number, flag, date, unused };

struct RunColumn {
  std::string name;
  Cell kind;
  bool is_required = false;
};

std::vector<RunColumn> run_columns() {
  using enum Cell;
  std::vector<RunColumn> columns{{"model", text, true},     {"gpu", text, true},
                                 {"engine", text, true},    {"input", count, true},
                                 {"output", count, true},   {"concurrency", count, true},
                                 {"weights", text},         {"kv_cache", text},
                                 {"options", text},         {"date", date},
                                 {"drafts", count},         {"tokens_per_step", number},
                                 {"cuda_graph_max", count}, {"stream_interval", count},
                                 {"recv_interval", count},  {"range_ratio", number},
                                 {"requests", count},       {"rate", number},
                                 {"state_cache", text},     {"fit_weight", number},
                                 {"scenario", text},        {"class", text}};
  for (const std::string pool : {"", "prefill_"}) {
    columns.insert(columns.end(), {{pool + "workers", count},
                                   {pool + "gpus", count, pool.empty()},
                                   {pool + "ep", count},
                                   {pool + "dp_attention", flag},
                                   {pool + "max_batch", count},
                                   {pool + "token_budget", count},
                                   {pool + "memory_fraction", number},
                                   {pool + "moe_backend", text}});
  }
  for (Measure measure = 0; measure < measure_count; ++measure)
    columns.push_back({measure_name(measure), number});
  // These describe a run, and do not bear on its simulation.
  for (const char* name : {"version", "source", "note", "tokens_per_step_assumed"})
    columns.push_back({name, unused});
  return columns;
}

class RunsReader {
 public:
  explicit RunsReader(const Path& file)
      : csv_(
            file,
            [](const std::vector<std::string>& keys) {
              const auto has = [&](const char* key) { return std::ranges::count(keys, key) > 0; };
              return (has("model") && has("gpu")) || (has("scenario") && keys.size() > 1);
            },
            required_columns) {
    std::vector<std::string> absent;
    std::set<std::size_t> known;
    for (const RunColumn& column : all_columns_) {
      if (const std::optional<std::size_t> index = csv_.column(column.name)) {
        columns_.emplace_back(column, *index);
        known.insert(*index);
      } else if (column.is_required && !csv_.column("scenario")) {
        throw InputError(csv_.where(), "there is no column " + column.name, required_columns);
      } else {
        absent.push_back(column.name);
      }
    }
    for (std::size_t index = 0; index < csv_.header().size(); ++index) {
      if (!known.contains(index)) pass_over_column(csv_.header()[index], absent, csv_.where());
    }
  }

  std::optional<RunRow> next() {
    if (!csv_.next()) return {};
    RunRow row{csv_.where()};
    for (const auto& [column, index] : columns_) {
      if (column.kind != Cell::unused && !is_blank(column, index))
        row.cells[column.name] = cell(column, index);
    }
    if (row.has("scenario")) return row;
    for (const RunColumn& column : all_columns_) {
      if (column.is_required && !row.has(column.name))
        throw InputError(row.where, column.name + " is empty",
                         "every run without a scenario needs it");
    }
    if (row.has("class"))
      throw InputError(row.where, "a run without a scenario has no classes", "leave class empty");
    if ((row.number("prefill_gpus") > 0) != row.is_disaggregated()) {
      throw InputError(row.where, "a prefill pool needs both prefill_workers and prefill_gpus",
                       "give both, or for a colocated run neither");
    }
    for (const std::string& option : words(row.text("options"), run_options, "option"))
      row.options.insert(option);
    for (const char* column : {"moe_backend", "prefill_moe_backend"}) {
      if (!row.has(column)) continue;
      std::string& backend = row.cells.at(column);
      backend = fmt::to_string(fmt::join(words(backend, backends_, column), "+"));
    }
    return row;
  }

 private:
  static constexpr const char* required_columns =
      "a runs file needs the columns model, gpu, engine, gpus (of one instance, which is TP "
      "times DP), input, output and concurrency; or else scenario";

  /// The benchmark tools write "inf" for no limit on the rate.
  bool is_blank(const RunColumn& column, std::size_t index) const {
    return csv_.text(index).empty() ||
           (column.name == "rate" && lower_case(csv_.text(index)).starts_with("inf"));
  }

  std::string cell(const RunColumn& column, std::size_t index) {
    std::string text(csv_.text(index));
    if (column.kind == Cell::text) return text;
    if (column.kind == Cell::date) return month_of(text);
    if (column.kind == Cell::flag) {
      const std::string word = lower_case(text);
      if (word == "true" || word == "yes") return "1";
      if (word == "false" || word == "no") return "0";
    }
    const double value = column.kind == Cell::count ? csv_.count(index) : csv_.number(index);
    const double most = column.kind == Cell::flag ? 1 : 1e9;
    const bool is_whole = column.kind != Cell::number;
    if (value < 0 || value > most || (is_whole && value != std::floor(value))) {
      throw InputError(
          csv_.where(), fmt::format("{} is {}", column.name, in_quotes(text)),
          fmt::format("give a {}number from 0 to {}", is_whole ? "whole " : "", with_commas(most)));
    }
    return fmt::format("{}", value);
  }

  /// A date as YYYY-MM, the form in the names of dated profiles.
  std::string month_of(const std::string& text) {
    const std::optional<Timestamp> time = dates_.read(text);
    if (!time) {
      throw InputError(csv_.where(),
                       fmt::format("the date {} {}", in_quotes(text), dates_.problem()),
                       "write it like 2026-03-27");
    }
    return fmt::format("{:%Y-%m}", fmt::gmtime(static_cast<std::time_t>(time->whole)));
  }

  /// The `known` words of a cell. Any other gets a warning, once.
  std::vector<std::string> words(const std::string& cell, const std::vector<std::string>& known,
                                 const char* what) {
    std::string spaced = lower_case(cell);
    std::replace_if(
        spaced.begin(), spaced.end(),
        [](char c) { return c == ',' || c == ';' || c == '+' || c == '|'; }, ' ');
    std::vector<std::string> found;
    for (const std::string& word : split(spaced, ' ')) {
      if (std::count(known.begin(), known.end(), word) > 0) {
        found.push_back(word);
      } else if (!word.empty() && warned_.insert(word).second) {
        log_warning(fmt::format("{}:{}: the {} {} is not modelled, and is left out",
                                csv_.where().file, csv_.where().line, what, in_quotes(word)));
      }
    }
    return found;
  }

  CsvReader csv_;
  DateReader dates_{DateOrder::unknown};
  std::vector<RunColumn> all_columns_ = run_columns();
  std::vector<std::pair<RunColumn, std::size_t>> columns_;  // those of the file
  std::vector<std::string> backends_ = backend_names();
  std::set<std::string> warned_;
};

/// The models or the profiles that a column names, each read once. One that cannot be read is left
/// blank, and its rows get the reason when they are simulated.
template <class Loaded>
struct NamedFiles {
  const char* column;
  Loaded (*load)(Node& keys);
  std::map<std::string, Loaded> loaded;

  const Loaded& of(const RunRow& row) {
    const auto [entry, is_new] = loaded.try_emplace(row.text(column));
    if (!is_new) return entry->second;
    try {
      Node keys;
      set_value(keys, column,
                {.kind = Node::Kind::text,
                 .text = entry->first,
                 .base = Path(row.where.file).parent_path()});
      entry->second = load(keys);
    } catch (const InputError&) {
      entry->second = {};
    }
    return entry->second;
  }
};

/// Settings that the row's other settings leave without effect, such as a decode pool's token
/// budget. `warned` holds those that an earlier row had.
void warn_of_unread(const RunRow& row, std::set<std::string>& warned) {
  std::vector<std::string> given(row.options.begin(), row.options.end());
  for (const auto& [column, text] : row.cells) {
    if (text != "0") given.push_back(column);
  }
  for (const std::string& name : given) {
    if (row.read.contains(name) || !warned.insert(name).second) continue;
    log_warning(fmt::format("{}:{}: {} has no effect on this run, or on later ones like it",
                            row.where.file, row.where.line, name));
  }
}

/// The shipped runs record every option of their servers, those without effect too, and a user has
/// nothing to mend in them.
bool is_shipped(const Path& file) {
  return file.filename() == Path(cited_runs).filename() &&
         read_file(file, 512 << 20) == read_file(builtin_path(cited_runs));
}

bool starts(const Node& source) {
  try {
    const Scenario scenario = read_scenario(source);
    for (const PoolSettings& pool : scenario.pools) design_pool(scenario, pool);
  } catch (const InputError&) {
    return false;
  }
  return true;
}

Model model_of(Node& keys) {
  resolve_checkpoint(keys);
  Path file;
  model_value().read(*keys.find("model"), "model", file);
  return load_model(file);
}

Software engine_of(Node& keys) {
  Path file;
  values::builtin_or_file(software_folder).read(*keys.find("engine"), "engine", file);
  return load_software(file);
}

/// A run that was measured did start. If it can only with 16-bit states, it had those.
void infer_state_cache(MeasuredRun& run, std::set<std::string>& warned) {
  if (run.scenario.find("state_cache") != nullptr || starts(run.scenario)) return;
  Node narrower = run.scenario;
  apply_override(narrower, "state_cache=bf16");
  if (!starts(narrower)) return;
  run.scenario = std::move(narrower);
  if (!warned.insert("narrower states").second) return;
  log_warning(fmt::format(
      "{}:{}: state_cache is taken to be bf16 for this run and later ones like it, since FP32 "
      "states would not fit",
      run.where.file, run.where.line));
}

}  // namespace

std::vector<MeasuredRun> read_runs(const Path& file, const std::vector<std::string>& overrides) {
  RunsReader reader(file);
  std::vector<MeasuredRun> runs;
  NamedFiles<Model> models{"model", model_of};
  NamedFiles<Software> engines{"engine", engine_of};
  Node overridden;
  for (const std::string& assignment : overrides) apply_override(overridden, assignment);
  const bool wants_warnings = !is_shipped(file);
  std::set<std::string> warned;
  const auto described = [&](const RunRow& row) {
    MeasuredRun run{
        .where = row.where,
        .groups = {lower_case(row.text("model")), lower_case(row.text("gpu")),
                   lower_case(row.text("engine")),
                   row.is_disaggregated() ? "disaggregated" : "colocated", file.stem().string()},
        .scenario = scenario_of(row, models.of(row), engines.of(row), overridden)};
    for (const std::string& assignment : overrides) apply_override(run.scenario, assignment);
    if (cache_size(models.of(row), Precision::bf16).has_states) infer_state_cache(run, warned);
    return run;
  };
  ScenarioRows scenarios(overrides);
  while (const std::optional<RunRow> row = reader.next()) {
    if (runs.size() == max_runs)
      throw InputError(row->where, "over " + with_commas(max_runs) + " runs", "split the file");
    MeasuredRun& run =
        runs.emplace_back(row->has("scenario") ? scenarios.run_of(*row) : described(*row));
    for (Measure measure = 0; measure < measure_count; ++measure) {
      if (const std::string name = measure_name(measure); row->has(name))
        run.measured[measure] = row->number(name);
    }
    run.fit_weight = row->number("fit_weight", 1);
    check_measured(run);
    if (wants_warnings) warn_of_unread(*row, warned);
  }
  if (runs.empty())
    throw InputError({file.string()}, "there are no runs", "add a row for each benchmark run");
  return runs;
}

}  // namespace epsim
