#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>
#include <map>
#include <utility>

#include "core/text.hpp"
#include "io/csv_reader.hpp"
#include "io/json_objects.hpp"
#include "workload/trace/json_ids.hpp"
#include "workload/trace/records.hpp"

namespace epsim {
namespace {

namespace dom = simdjson::dom;

static_assert(LineReader::padding >= simdjson::SIMDJSON_PADDING);

constexpr std::size_t max_json_fields = 16'384;
constexpr std::size_t max_json_name = 256;       // a field with a longer name is ignored
constexpr std::size_t max_shape_names = 65'536;  // in all the shapes that are kept

/// A log's rows need not have the same fields. So each *shape*, which is a row's names in order and
/// which of them are null, is recognised by itself, once.
class JsonRecords final : public Records {
 public:
  JsonRecords(Path path, bool has_row_a_line, TraceSettings settings)
      : path_(std::move(path)), has_row_a_line_(has_row_a_line), settings_(std::move(settings)) {
    if (parser_.allocate(1 << 12, max_json_depth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
    open();
    find_layout();
    open();
  }

  bool next() override {
    if (!next_text()) {
      check_named_fields();
      return false;
    }
    const dom::object row = parse_line();
    if (read_leaves(row) || shape_ == nullptr) take_shape(row);
    present_.fill(false);
    for (const Member& member : shape_->second) {
      present_[member.field] = true;
      values_[member.field] = leaves_[member.place];
    }
    return true;
  }

  std::string_view text(Field field) override {
    const dom::element value = values_[field];
    if (value.is_string()) return trimmed(value.get_string().value_unsafe());
    return spelled_ = simdjson::minify(value);
  }

  double number(Field field) override {
    const dom::element value = values_[field];
    if (value.is_number()) return value.get_double().value_unsafe();
    const double read = numbers_.read(text(field), !is_time(field));
    if (!std::isnan(read)) return read;
    throw InputError(where(),
                     fmt::format("{} in field {} {}", in_quotes(simdjson::minify(value)),
                                 in_quotes(name(field)), numbers_.problem()),
                     "write plain numbers, such as 1234 or 0.5");
  }

  void read_ids(Field field, std::vector<std::uint64_t>& ids) override {
    const dom::element value = values_[field];
    if (!value.is_array()) return read_id(value, ids);
    for (const dom::element id : dom::array(value)) read_id(id, ids);
  }

  std::string name(Field field) const override {
    return names_[field].empty() ? layout_.keys[field][0] : names_[field];
  }

  Location where() const override { return lines_ ? lines_->where() : objects_->where(); }

 private:
  /// A value of a row that is read.
  struct Member {
    std::size_t place;  // among the row's leaves
    Field field;
    std::string name;
  };
  using Outline = std::vector<std::pair<std::string, bool>>;  // each name, and whether it is null
  using Shapes = std::map<Outline, std::vector<Member>>;

  void open() {
    auto lines = std::make_unique<LineReader>(path_);
    if (has_row_a_line_) {
      lines_ = std::move(lines);
    } else {
      objects_.emplace(std::move(lines), max_line_bytes);
    }
  }

  bool next_text() { return lines_ ? lines_->next_content() : objects_->next(); }

  /// Sets `leaves_` and `outline_`, and says whether the row's shape differs from the last one's.
  bool read_leaves(dom::object row) {
    leaves_.clear();
    bool has_changed = false;
    visit(row, [&](std::string_view name, dom::element value) {
      const std::size_t place = leaves_.size();
      leaves_.push_back(value);
      if (place < outline_.size() && outline_[place].first == name &&
          outline_[place].second == value.is_null())
        return;
      outline_.resize(place);
      outline_.emplace_back(name, value.is_null());
      has_changed = true;
    });
    has_changed |= outline_.size() != leaves_.size();
    outline_.resize(leaves_.size());
    return has_changed;
  }

  std::optional<TraceLayout> layout_of(dom::object row) {
    std::vector<std::string> keys;
    visit(row, [&](std::string_view name, dom::element value) {
      if (!value.is_null()) keys.push_back(column_key(name));
    });
    return recognise_layout(keys, KeysOf::row, settings_);
  }

  /// From the first row that has token counts. If none has, the first that is no failed request
  /// shows the user what was found.
  void find_layout() {
    std::optional<Location> first;
    std::vector<std::string> names;
    bool has_rows = false;
    while (next_text()) {
      const dom::object row = parse_line();
      const bool has_new_shape = read_leaves(row);
      if (std::exchange(has_rows, true) && !has_new_shape) continue;
      if (const std::optional<TraceLayout> layout = layout_of(row)) {
        layout_ = *layout;
        return;
      }
      if (first) continue;
      bool has_failed = false;
      names.clear();
      visit(row, [&](std::string_view name, dom::element value) {
        if (names.size() < 20) names.push_back(in_quotes(name));
        has_failed |= (name == "error" || name.starts_with("error.")) && !value.is_null();
      });
      if (!has_failed) first = where();
    }
    if (!first) {
      throw InputError(where(), has_rows ? "every request failed" : "the trace has no rows",
                       "check that it is the file you meant");
    }
    throw InputError(
        *first,
        fmt::format("the row lacks the fields needed (found {}), and so does every other",
                    fmt::join(names, ", ")),
        layout_remedy(settings_));
  }

  void take_shape(dom::object row) {
    auto known = shapes_.find(outline_);
    if (known == shapes_.end()) {
      if ((shape_names_ += outline_.size()) > max_shape_names) {
        shapes_.clear();
        shape_names_ = outline_.size();
      }
      known = shapes_.emplace(outline_, members_of(row)).first;
    }
    shape_ = &*known;
    for (const Member& member : shape_->second) names_[member.field] = member.name;
  }

  std::vector<Member> members_of(dom::object row) {
    const std::optional<TraceLayout> own = layout_of(row);
    TraceLayout layout = own.value_or(layout_);
    // Another name for the time could mean another unit.
    layout.keys[Field::time] = layout_.keys[Field::time];
    std::vector<Member> members;
    ByField<bool> is_taken{};
    std::size_t leaves = 0;
    visit(row, [&](std::string_view name, dom::element value) {
      const std::size_t place = leaves++;
      const std::optional<Field> field = layout.field_of(column_key(name));
      if (field) names_[*field] = name;
      if (value.is_null()) return;
      if (!field) {
        if (own) note_unused(std::string(name));
        return;
      }
      if (std::exchange(is_taken[*field], true) && *field != Field::error)
        throw InputError(where(), "the row has " + in_quotes(name) + " twice", "remove one");
      members.push_back({place, *field, std::string(name)});
    });
    return members;
  }

  void check_named_fields() const {
    const auto named = named_columns(settings_.columns);
    for (std::size_t i = 0; i < field_count; ++i) {
      const std::optional<std::string>& name = named.at(i);
      if (name && names_.at(i).empty()) {
        throw InputError({path_}, "no row has the field " + in_quotes(*name),
                         layout_remedy(settings_));
      }
    }
  }

  dom::object parse_line() {
    const std::string_view line = lines_ ? lines_->line() : objects_->text();
    dom::object row;
    const simdjson::error_code error = parser_.parse(line.data(), line.size(), false).get(row);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error == simdjson::DEPTH_ERROR) {
      throw InputError(where(), fmt::format("the row is nested over {} levels", max_json_depth),
                       "flatten it");
    }
    if (error == simdjson::NUMBER_ERROR) {
      throw InputError(where(), "the row has a number that is malformed or beyond 64 bits",
                       "correct it, or put a long id in quotes");
    }
    if (error == simdjson::UTF8_ERROR) {
      throw InputError(where(), "the row is not UTF-8 text", "save the file as UTF-8");
    }
    if (error != simdjson::SUCCESS) {
      for (const char* word : {"NaN", "Infinity"}) {  // which Python writes
        if (line.find(word) != std::string_view::npos && trimmed(line).ends_with('}')) {
          throw InputError(where(), fmt::format("the row is not JSON, which has no {}", word),
                           "write null in its place");
        }
      }
      throw InputError(where(), "the line is not one whole JSON object",
                       "correct it, and check whether the file was cut short");
    }
    return row;
  }

  /// Calls `leaf` with the dotted name of each value that is not an object.
  template <class Leaf>
  void visit(dom::object row, const Leaf& leaf) {
    fields_ = 0;
    visit(row, "", leaf);
  }

  template <class Leaf>
  void visit(dom::object object, const std::string& prefix, const Leaf& leaf) {
    for (const dom::key_value_pair member : object) {
      if (++fields_ > max_json_fields) {
        throw InputError(where(),
                         fmt::format("the row is over the limit of {} fields", max_json_fields),
                         "remove those that are not needed");
      }
      if (prefix.size() + member.key.size() > max_json_name) continue;
      if (member.value.is_object()) {
        visit(dom::object(member.value), prefix + std::string(member.key) + ".", leaf);
      } else if (prefix.empty()) {
        leaf(member.key, member.value);
      } else {
        leaf(prefix + std::string(member.key), member.value);
      }
    }
  }

  void read_id(dom::element id, std::vector<std::uint64_t>& ids) const {
    if (id.is_string()) return append_ids(id.get_string().value_unsafe(), ids);
    ids.push_back(numeric_id(id, [&] { return where(); }));
  }

  Path path_;
  bool has_row_a_line_;
  TraceSettings settings_;
  std::unique_ptr<LineReader> lines_;  // one of these two
  std::optional<JsonObjects> objects_;
  dom::parser parser_;
  NumberReader numbers_;
  std::vector<dom::element> leaves_;
  Outline outline_;
  Shapes shapes_;
  std::size_t shape_names_ = 0;
  const Shapes::value_type* shape_ = nullptr;
  ByField<std::string> names_;  // as the latest row that had the field spelt it
  ByField<dom::element> values_;
  std::size_t fields_ = 0;
  std::string spelled_;
};

}  // namespace

std::unique_ptr<Records> json_records(const Path& path, bool has_row_a_line,
                                      const TraceSettings& settings) {
  return std::make_unique<JsonRecords>(path, has_row_a_line, settings);
}

}  // namespace epsim
