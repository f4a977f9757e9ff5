#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "workload/trace/trace_settings.hpp"

namespace epsim {

/// What a column of a trace may hold.
enum class Field {
  time,
  input,
  output,
  cache_hit,
  hash_ids,
  traffic_class,
  block_tokens,  // these four are in epsim's own format only
  workload,
  later_sample,
  answer_ids,
  max_tokens,
  model,
  cache_read,  // these two are prompt tokens that `input` leaves out
  cache_write,
  requests,  // the number of requests that an aggregated row sums up
  end_time,  // the end of the period that such a row covers
  error,
  session,
  date,  // of a `time` that is only a time of day
  response_id,
  think_time,
  answer_time
};
inline constexpr std::size_t field_count = 22;

constexpr bool is_time(Field field) {
  return field == Field::time || field == Field::end_time || field >= Field::think_time;
}

template <class T>
struct ByField : std::array<T, field_count> {
  T& operator[](Field field) { return this->data()[static_cast<std::size_t>(field)]; }
  const T& operator[](Field field) const { return this->data()[static_cast<std::size_t>(field)]; }
};

/// Which column holds what, and what its format implies.
struct TraceLayout {
  std::string format;
  /// The `column_key`s that may hold each field: one if the header has it.
  ByField<std::vector<std::string>> keys;
  bool has_time = false;
  bool has_session = false;
  bool has_think_time = false;
  std::optional<double> ticks_per_second;        // from the settings
  std::optional<double> named_ticks_per_second;  // from the column's name
  std::optional<double> usual_ticks_per_second;  // the format's, for times that are not epoch times
  int usual_block_tokens = 0;

  std::optional<Field> field_of(const std::string& key) const;
};

/// Whether a column's name suggests cached tokens or a count of requests, either of which changes
/// the traffic if it is overlooked.
bool looks_important(const std::string& key);
/// The unit of a column of durations: the one that ends its name, or else seconds.
Seconds duration_unit(const std::string& name);

inline constexpr const char* agent_format = "agent_sessions";
std::vector<std::string> trace_format_names();
/// The name of a field's column in epsim's own format.
std::string own_column_name(Field field);

/// The user's name for each field that has one.
ByField<std::optional<std::string>> named_columns(const ColumnNames& columns);

/// A header has all of a file's columns. A JSON row may lack optional ones that other rows have.
enum class KeysOf { header, row };

/// The layout of a trace with these `column_key`s, if they have what `settings` call for.
std::optional<TraceLayout> recognise_layout(const std::vector<std::string>& keys, KeysOf whose,
                                            const TraceSettings& settings);
/// What to do about a trace that is not recognised.
std::string layout_remedy(const TraceSettings& settings);

}  // namespace epsim
