#include "workload/trace/records.hpp"

#include <charconv>

#include "core/random.hpp"
#include "core/text.hpp"
#include "io/csv_reader.hpp"
#include "workload/sessions/agent_files.hpp"

namespace epsim {
namespace {

class CsvRecords final : public Records {
 public:
  CsvRecords(std::unique_ptr<LineReader> lines, const TraceSettings& settings)
      : table_(
            std::move(lines),
            [&](const std::vector<std::string>& keys) {
              const std::optional<TraceLayout> layout =
                  recognise_layout(keys, KeysOf::header, settings);
              if (layout) layout_ = *layout;
              return layout.has_value();
            },
            layout_remedy(settings)) {
    for (std::size_t i = 0; i < field_count; ++i) {
      const auto field = static_cast<Field>(i);
      for (const std::string& key : layout_.keys[field]) {
        if (!columns_[field]) columns_[field] = table_.column(key);
      }
      if (columns_[field]) in_header_.push_back(field);
    }
    for (const std::string& name : table_.header()) {
      if (!layout_.field_of(column_key(name))) note_unused(name);
    }
  }

  bool next() override {
    if (!table_.next()) return false;
    for (const Field field : in_header_) present_[field] = !text(field).empty();
    return true;
  }

  std::string_view text(Field field) override { return table_.text(*columns_[field]); }
  double number(Field field) override {
    return is_time(field) ? table_.number(*columns_[field]) : table_.count(*columns_[field]);
  }
  void read_ids(Field field, std::vector<std::uint64_t>& ids) override {
    append_ids(text(field), ids);
  }
  std::string name(Field field) const override { return table_.header()[*columns_[field]]; }
  Location where() const override { return table_.where(); }

 private:
  CsvReader table_;
  ByField<std::optional<std::size_t>> columns_;
  std::vector<Field> in_header_;
};

template <class Whole>
bool read_whole(std::string_view text, std::uint64_t& bits) {
  Whole value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  bits = static_cast<std::uint64_t>(value);
  return error == std::errc{} && end == text.end();
}

constexpr bool separates_ids(char c) {
  return c <= ' '
             ? c >= 0
             : c == ',' || c == ';' || c == '|' || c == '[' || c == ']' || c == '"' || c == '\'';
}

}  // namespace

void Records::append_ids(std::string_view text, std::vector<std::uint64_t>& ids) const {
  for (const char* at = text.begin(); at != text.end();) {
    const char* const begin = std::find_if_not(at, text.end(), separates_ids);
    at = std::find_if(begin, text.end(), separates_ids);
    const std::string_view word(begin, at);
    if (word.empty()) break;
    std::uint64_t& id = ids.emplace_back();
    if (read_whole<std::uint64_t>(word, id) || read_whole<std::int64_t>(word, id)) continue;
    if (word.find_first_of(".+") != std::string_view::npos && parse_number(word)) {
      throw InputError(where(), "the hash id " + in_quotes(word) + " has been rounded",
                       "write ids as whole numbers or as text");
    }
    id = Random(0, word)();
  }
}

void Records::note_unused(const std::string& name) {
  constexpr std::size_t most_named = 10;
  if (overlooked_.size() < most_named && looks_important(column_key(name)) &&
      std::count(overlooked_.begin(), overlooked_.end(), name) == 0)
    overlooked_.push_back(name);
}

std::unique_ptr<Records> open_records(const Path& path, const TraceSettings& settings) {
  if (holds_agent_sessions(path, settings)) {
    throw InputError({path}, "this holds agent sessions, which are not a list of requests",
                     "give it as workload.trace in a scenario, or to `epsim trace stats`");
  }
  auto lines = std::make_unique<LineReader>(path);
  // Look ahead by bytes and not by lines, since a JSON array may be one line of any length.
  const std::string_view opening = trimmed(lines->ahead());
  const std::string_view inside = trimmed(opening.substr(opening.empty() ? 0 : 1));
  const bool named_json = lower_case(path.filename().string()).find("json") != std::string::npos;
  if ((opening.starts_with('[') && (named_json || inside.starts_with('{') || inside == "]")) ||
      opening.starts_with("{\n") || opening.starts_with("{\r"))
    return json_records(path, false, settings);
  const bool has_content = lines->next_content();
  if (has_content && trimmed(lines->line())[0] == '{') return json_records(path, true, settings);
  if (has_content) lines->hold();
  // A CSV header may itself start with '#', so what was passed over is read again.
  if (!has_content || lines->number() > 1) lines = std::make_unique<LineReader>(path);
  return std::make_unique<CsvRecords>(std::move(lines), settings);
}

}  // namespace epsim
