#include "workload/trace/trace_parser.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "config/yaml.hpp"
#include "core/quantities.hpp"
#include "core/text.hpp"
#include "io/csv_reader.hpp"
#include "io/utf8.hpp"
#include "workload/opening.hpp"

namespace epsim {
namespace {

constexpr std::uint64_t max_row_requests = 100'000'000;
constexpr double largest_time = 4.5e18;  // so that the difference of two fits 64 bits

/// The unit in which `time` falls between the years 2008 and 2096, if there is one.
std::optional<double> epoch_unit(double time) {
  for (const double ticks : {1.0, 1e3, 1e6, 1e9}) {
    if (time >= 1.2e9 * ticks && time < 4e9 * ticks) return ticks;
  }
  return {};
}

/// "9:30" or "23:59:58.2".
bool is_time_of_day(std::string_view text) {
  return text.substr(0, 3).find(':') != std::string_view::npos;
}

/// Spreadsheets and data frames write a day with its midnight, as in "2025-03-14 00:00:00".
std::string_view day_part(std::string_view date) {
  const std::size_t colon = date.find(':');
  return colon == std::string_view::npos ? date : date.substr(0, date.find_last_of(" T", colon));
}

const char* unit_name(double ticks) {
  if (ticks == 1) return "seconds";
  return ticks == 1e3 ? "milliseconds" : ticks == 1e6 ? "microseconds" : "nanoseconds";
}

}  // namespace

void declare(Settings& s, RecordedWorkload& recorded) {
  s.add("duration", recorded.duration,
        values::or_word("none", values::quantity(microsecond, max_workload_time)), "");
  s.add("starts_at", recorded.starts_at, values::quantity(Seconds{}, day), "");
  s.add("concurrency", recorded.concurrency, concurrency_value(), "");
  s.add("classes", recorded.classes, values::list_of(values::text()), "");
}

TraceParser::TraceParser(const Path& path, const TraceSettings& settings,
                         const std::vector<bool>* replaced)
    : records_(open_records(path, settings)),
      dates_(settings.date_order),
      facts_{.format = records_->layout().format,
             .has_times = records_->layout().has_time,
             .has_session = records_->layout().has_session,
             .has_think_time = records_->layout().has_think_time},
      has_stated_format_(settings.format.has_value()),
      limit_(settings.max_tokens),
      replaced_(replaced) {}

/// Counts the row if it is not.
bool TraceParser::is_request() {
  const bool has_input = records_->has(Field::input);
  const bool has_output = records_->has(Field::output);
  if (!(has_input && has_output) && records_->has(Field::error)) {
    ++facts_.skipped;
    return false;
  }
  if (!has_input && !has_output) {
    ++facts_.skipped;
    if (facts_.without_usage++ == 0) facts_.first_without_usage = where().line;
    return false;
  }
  if (!records_->has(Field::response_id)) return true;
  const std::string_view id = records_->text(Field::response_id);
  if (id.empty()) return true;
  if (replaced_ == nullptr) {
    response_ids_.add(id);
    return true;
  }
  const bool is_replaced = responses_ < replaced_->size() && (*replaced_)[responses_++];
  facts_.replaced += is_replaced ? 1 : 0;
  return !is_replaced;
}

bool TraceParser::next_record() {
  while (records_->next()) {
    if (records_->has(Field::workload)) read_recorded_workload();
    if (!is_request()) continue;
    facts_.has_session |= records_->has(Field::session);
    facts_.has_think_time |= records_->has(Field::think_time);
    read_totals();
    if (totals_.requests > 0) return true;
  }
  spreadsheet_times_.check();
  facts_.overlooked = records_->overlooked();
  return false;
}

void TraceParser::read_totals() {
  Totals& row = totals_ = {.requests = 1};
  if (facts_.has_times) {
    row.from = read_time(Field::time);
  } else if (records_->has(Field::time)) {
    throw InputError(where(), "this row has a time and the first has none",
                     "give every row a time");
  }
  if (records_->has(Field::requests) || !records_->layout().keys[Field::requests].empty())
    row.requests = read_count(Field::requests, max_row_requests);
  const std::uint64_t most = row.requests * max_request_tokens;
  row.input = read_count(Field::input, most);
  row.output = read_count(Field::output, most);
  if (records_->has(Field::cache_write))
    row.input += read_count(Field::cache_write, most - row.input);
  if (records_->has(Field::cache_read)) {
    row.hit = read_count(Field::cache_read, most - row.input);
    row.input += row.hit;
  }
  if (records_->has(Field::cache_hit) && row.input > 0 && row.output > 0)
    row.hit = read_count(Field::cache_hit, row.input);
  if (row.requests <= 1) return;
  ++facts_.split_rows;
  const bool has_period = facts_.has_times && records_->has(Field::end_time);
  facts_.lacks_periods |= facts_.has_times && !has_period;
  if (has_period) row.period = read_time(Field::end_time) - row.from;
  if (row.period < Seconds{})
    throw InputError(where(), "the row's period ends before it begins", "correct its times");
}

bool TraceParser::next(Request& row) {
  while (totals_.given < totals_.requests || next_record()) {
    const std::uint64_t index = totals_.given++;
    const std::uint64_t parts = totals_.requests;
    const auto share = [&](std::uint64_t total) {
      return static_cast<std::uint32_t>(
          parts == 1 ? total : total / parts + (index < total % parts ? 1 : 0));
    };
    // In place: copying from a temporary stalls on its narrow stores.
    std::construct_at(&row);
    row.arrival = totals_.from;
    row.input_tokens = share(totals_.input);
    row.output_tokens = share(totals_.output);
    if (index > 0)
      row.arrival += totals_.period * static_cast<double>(index) / static_cast<double>(parts);
    if (row.input_tokens == 0 || row.output_tokens == 0) {
      facts_.skipped += parts - index;  // no later share is larger
      totals_.given = parts;
      continue;
    }
    row.stated_hit_tokens = std::min(share(totals_.hit), row.input_tokens - 1);
    ++rows_;
    ids_.clear();
    answer_ids_.reset();
    if (records_->has(Field::hash_ids)) {
      records_->read_ids(Field::hash_ids, ids_);
      if (records_->has(Field::answer_ids))
        records_->read_ids(Field::answer_ids, answer_ids_.emplace());
      if (records_->has(Field::block_tokens)) {
        row.block_tokens = static_cast<std::uint16_t>(read_count(Field::block_tokens, 32'768));
      }
    }
    row.is_later_sample =
        records_->has(Field::later_sample) && read_count(Field::later_sample, 1) > 0;
    read_max_tokens(row);
    row.traffic_class = static_cast<std::uint16_t>(
        read_name(Field::traffic_class, facts_.classes, max_traffic_classes));
    row.model =
        static_cast<std::uint8_t>(read_name(Field::model, facts_.models, max_traffic_models));
    return true;
  }
  return false;
}

void TraceParser::read_max_tokens(Request& row) {
  facts_.over_max_tokens += row.output_tokens > limit_.count ? 1 : 0;
  limit_.apply_to(row);
  if (limit_.kind == MaxTokens::Kind::automatic && records_->has(Field::max_tokens)) {
    facts_.states_max_tokens = true;
    // Logs write "no limit" as 0, -1, or a word such as None or inf.
    const std::string_view text = records_->text(Field::max_tokens);
    const bool is_word = text.empty() || std::isalpha(static_cast<unsigned char>(text[0])) != 0;
    if (const double stated = is_word ? 0 : records_->number(Field::max_tokens); stated >= 1) {
      facts_.over_max_tokens += row.output_tokens > stated ? 1 : 0;
      row.max_tokens = static_cast<std::uint32_t>(
          std::clamp<double>(stated, row.output_tokens, max_request_tokens));
    }
  }
  facts_.lacks_max_tokens |= row.max_tokens == 0;
}

std::optional<Seconds> TraceParser::duration(Field field) {
  if (!records_->has(field)) return std::nullopt;
  const std::string name = records_->name(field);
  const Seconds time = records_->number(field) * duration_unit(name);
  if (time >= Seconds{} && time <= max_run_time) return time;
  throw InputError(where(),
                   fmt::format("{} cannot be {}", in_quotes(name), records_->number(field)),
                   "give a duration from 0 to " + exact_text(max_run_time));
}

void TraceParser::refuse_absent(Field field) const {
  throw InputError(where(), "the row has no value for " + in_quotes(records_->name(field)),
                   "complete or remove the row, and check whether the file was cut short");
}

std::uint64_t TraceParser::read_count(Field field, std::uint64_t most) {
  if (!records_->has(field)) refuse_absent(field);
  const double count = records_->number(field);
  const auto limit = static_cast<double>(static_cast<std::int64_t>(most));
  if (count >= 0 && count <= limit) {
    const auto whole = static_cast<std::int64_t>(count);
    if (static_cast<double>(whole) == count) return whole;
  }
  throw InputError(where(), fmt::format("{} cannot be {}", in_quotes(records_->name(field)), count),
                   fmt::format("give a whole number of {} from 0 to {}{}",
                               field == Field::requests ? "requests" : "tokens", with_commas(limit),
                               field == Field::cache_hit ? ", the row's input" : ""));
}

Timestamp TraceParser::read_date(Field field) {
  std::string_view text = records_->text(field);
  std::string joined;
  if (is_time_of_day(text) && records_->has(Field::date)) {
    joined = text;
    text = joined.insert(0, std::string(day_part(records_->text(Field::date))) + " ");
  }
  if (const std::optional<Timestamp> date = dates_.read(text)) return *date;
  throw InputError(where(), fmt::format("the time {} {}", in_quotes(text), dates_.problem()),
                   fmt::format("{}{}", dates_.remedy(),
                               is_time_of_day(text) ? ", or name its day under columns.date" : ""));
}

Timestamp TraceParser::read_numeric_time(Field field) {
  const double value = records_->number(field);
  if (std::abs(value) > largest_time) {
    throw InputError(where(), fmt::format("the time {} is out of range", value),
                     "give an epoch time, or the time since the start");
  }
  if (std::abs(value) < 1e9) return {.fraction = value};
  // A double holds epoch seconds only to the microsecond, and cannot hold epoch nanoseconds
  // exactly. So the whole part is kept as an integer, and read again from the text if need be.
  const double whole = std::floor(value);
  Timestamp time{static_cast<std::int64_t>(whole), std::round((value - whole) * 1e6) / 1e6};
  if (value > 0x1p53) {
    const std::string_view text = records_->text(field);
    std::int64_t exact = 0;
    std::from_chars(text.begin(), text.end(), exact);
    if (static_cast<double>(exact) == value) time.whole = exact;
  }
  return time;
}

Seconds TraceParser::read_time(Field field) {
  if (!records_->has(field)) refuse_absent(field);
  const bool is_date = first_ ? first_->is_date : looks_like_date(records_->text(field));
  const Timestamp time = is_date ? read_date(field) : read_numeric_time(field);
  if (!first_) choose_unit(first_.emplace(time));
  if (time.zone.has_value() != first_->zone.has_value()) {
    throw InputError(where(), "the file mixes times with and without a zone",
                     "write every time in the same way");
  }
  if (spreadsheet_times_.in_doubt()) {
    spreadsheet_times_.add(records_->text(field), static_cast<double>(time.whole) + time.fraction);
  }
  if (facts_.unit_in_doubt && time.fraction != std::floor(time.fraction))
    facts_.has_fractional_times = true;
  const Seconds arrival = (static_cast<double>(time.whole - first_->whole) + time.fraction) /
                          ticks_per_second_ * second;
  if (std::abs(arrival.value - first_->fraction / ticks_per_second_) > max_workload_time.value) {
    throw InputError(where(), "this time is over ten years from the first row's",
                     "correct it, or check time_unit");
  }
  return arrival;
}

void TraceParser::choose_unit(const Timestamp& first) {
  const auto whole = static_cast<double>(first.whole);
  if (first.is_date) {
    facts_.time_kind = "as dates";
    facts_.clock_at_zero = time_of_day((whole + first.zone.value_or(0)) * second);
    return;
  }
  const TraceLayout& layout = records_->layout();
  std::optional<double> ticks = layout.ticks_per_second;
  // A name such as "times" ends in "ms" or "s" by chance. Ignore such a unit if it gives a date
  // that is impossibly far off.
  constexpr double beyond_any_date = 1e10;
  if (const auto named = layout.named_ticks_per_second; !ticks && named) {
    if (whole / *named < beyond_any_date) ticks = named;
  }
  if (!ticks) ticks = epoch_unit(whole);
  // A column named "timestamp" whose unit is still unknown may hold a spreadsheet's day numbers.
  const bool may_be_days = !ticks && column_key(records_->name(Field::time)) == "timestamp";
  if (!ticks) {
    ticks = layout.usual_ticks_per_second;
    facts_.unit_in_doubt = layout.format == "mooncake" && !has_stated_format_;
  }
  if (!ticks) {
    throw InputError(where(),
                     "the unit of " + in_quotes(records_->name(Field::time)) + " is unknown",
                     "set time_unit to s, ms, us or ns, or save a spreadsheet's dates as text");
  }
  ticks_per_second_ = *ticks;
  const bool is_epoch = epoch_unit(whole) == ticks;
  spreadsheet_times_ = {where(), *ticks, is_epoch, may_be_days};
  facts_.time_kind = fmt::format("in {}{}", is_epoch ? "epoch " : "", unit_name(*ticks));
  facts_.clock_at_zero = time_of_day(whole / *ticks * second);
}

std::size_t TraceParser::read_name(Field field, std::vector<std::string>& names, std::size_t most) {
  const std::string_view name = records_->has(field) ? records_->text(field) : "";
  const std::size_t index = std::find(names.begin(), names.end(), name) - names.begin();
  if (index < names.size()) return index;
  const std::string noun = own_column_name(field);
  if (index == most) {
    throw InputError(
        where(),
        fmt::format("there are over {} {}", most, field == Field::model ? "models" : "classes"),
        field == Field::model ? "group them, or set columns.model to none"
                              : "group them, or leave the class column out");
  }
  if (!is_utf8(name)) {
    throw InputError(
        where(), fmt::format("the {} is not in UTF-8 (it may be Latin-1 or Windows-1252)", noun),
        "save the file as UTF-8");
  }
  names.emplace_back(name);
  if (field == Field::model) facts_.first_asked.emplace(name, where());
  return index;
}

void TraceParser::read_recorded_workload() {
  if (facts_.recorded) {
    throw InputError(where(), "a second row describes the workload",
                     "combine generated traces under workload.mix, not in one file");
  }
  try {
    facts_.recorded = read_settings<RecordedWorkload>(
        parse_yaml(std::string(records_->text(Field::workload)), own_column_name(Field::workload)));
  } catch (const InputError& error) {
    throw InputError(where(), error.what(), "or empty the field");
  }
}

}  // namespace epsim
