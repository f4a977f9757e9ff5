#pragma once

#include <optional>
#include <string>

#include "config/settings.hpp"
#include "core/units.hpp"
#include "io/date_reader.hpp"
#include "workload/max_tokens.hpp"

namespace epsim {

/// The user's names for a trace's columns or JSON fields.
struct ColumnNames {
  std::optional<std::string> time;
  std::optional<std::string> input;
  std::optional<std::string> output;
  std::optional<std::string> cache_hit;
  std::optional<std::string> hash_ids;
  std::optional<std::string> traffic_class;
  std::optional<std::string> model;
  std::optional<std::string> requests;
  std::optional<std::string> end_time;
  std::optional<std::string> session;
  std::optional<std::string> think_time;
  std::optional<std::string> answer_time;
  std::optional<std::string> date;
  std::optional<std::string> max_tokens;
  std::optional<std::string> response_id;  // or "none"

  bool operator==(const ColumnNames&) const = default;
};

/// How to read a trace file. Whatever is absent is recognised from the file.
struct TraceSettings {
  std::optional<std::string> format;
  ColumnNames columns;
  std::optional<double> ticks_per_second;
  DateOrder date_order = DateOrder::unknown;
  std::optional<int> block_tokens;
  MaxTokens max_tokens;
  /// Not a key. A fleet whose pools name no model serves a log of any, and so reads no such column
  /// unasked.
  bool looks_for_model = false;

  bool operator==(const TraceSettings&) const = default;
};

void declare(Settings& s, ColumnNames& columns);
void declare(Settings& s, TraceSettings& trace);

}  // namespace epsim
