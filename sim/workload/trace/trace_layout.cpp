#include "workload/trace/trace_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "io/csv_reader.hpp"

namespace epsim {
namespace {

struct TraceFormat {
  const char* name;
  std::vector<const char*> columns;  // in the order of `Field`
  const char* marker;                // a further column that it must have to be recognised
  std::optional<double> ticks_per_second;
  int block_tokens = 0;
};

/// The first that fits is taken.
const std::vector<TraceFormat>& trace_formats() {
  static const std::vector<TraceFormat> formats = {
      {"epsim",
       {"arrival_s", "input_tokens", "output_tokens", "cache_hit_tokens", "hash_ids", "class",
        "block_tokens", "epsim_workload", "later_sample", "answer_ids", "max_tokens", "model"},
       "arrival_s",
       1},
      {"azure", {"TIMESTAMP", "ContextTokens", "GeneratedTokens"}},
      {"burstgpt", {"Timestamp", "Request tokens", "Response tokens"}, nullptr, 1},
      {"bailian", {"timestamp", "input_length", "output_length"}, "chat_id", 1, 16},
      {"mooncake", {"timestamp", "input_length", "output_length"}, "timestamp", 1e3, 512},
      // It has Mooncake's names, so only its times can tell it apart: see TraceFile.
      {"guidellm", {"timestamp", "input_length", "output_length"}, "timestamp", 1, 512},
      {"vidur", {"arrived_at", "num_prefill_tokens", "num_decode_tokens"}, nullptr, 1},
      {"splitwise", {"arrival_timestamp", "prompt_size", "token_size"}, nullptr, 1},
      {"aiperf",
       {"metadata.request_start_ns", "metrics.input_sequence_length.value",
        "metrics.output_sequence_length.value"}},
      {"custom"}};
  return formats;
}

/// Where providers' responses, and logs of them, keep their usage figures.
constexpr std::array usage_objects = {"", "usage", "messageusage", "responseusage",
                                      "responsebodyusage"};
/// Where logs keep a request's parameters. OpenAI's Responses repeat them in the response.
constexpr std::array request_objects = {"",         "request",      "requestbody",   "body",
                                        "response", "responsebody", "samplingparams"};

/// Names in common use, for fields that neither the user nor the format names.
std::vector<std::string> list_usual_keys(Field field) {
  static const std::map<Field, const char*> plain = {
      {Field::time,
       "timestamp time arrivaltime arrival arrivedat createdat created starttime datetime ts "
       "timestamps timestampms timestampus timestampns times timems arrivals arrivalms "
       "responsecreatedat responsecreated responsebodycreatedat responsebodycreated"},
      {Field::input, "inputtokens prompttokens inputlength promptlength inputlen promptlen isl"},
      {Field::output, "outputtokens completiontokens outputlength outputlen generatedtokens osl"},
      {Field::cache_hit, "cachehittokens inputcachedtokens"},
      {Field::hash_ids, "hashids"},
      {Field::model,
       "model modelname modelid requestmodel requestbodymodel bodymodel messagemodel responsemodel "
       "responsebodymodel"},
      {Field::requests, "nummodelrequests"},
      {Field::end_time, "endtime"},
      {Field::error, "error errorcode errortype errormessage"},
      {Field::session, "session sessionid conversationid"},
      {Field::date, "date day"},
      {Field::response_id, "responseid"},
      {Field::think_time, "thinktime thinktimes thinktimems"},
      {Field::answer_time, "apitime elapsedtime"}};
  static const std::map<Field, const char*> of_usage = {
      {Field::input, "prompttokens inputtokens"},
      {Field::output, "completiontokens outputtokens"},
      {Field::cache_hit,
       "cachedtokens cachedinputtokens promptcachehittokens prompttokensdetailscachedtokens "
       "inputtokensdetailscachedtokens"}};
  std::vector<std::string> keys;
  if (plain.contains(field)) keys = split(plain.at(field), ' ');
  if (field == Field::max_tokens) {
    for (const std::string object : request_objects) {
      for (const char* name :
           {"maxtokens", "maxcompletiontokens", "maxoutputtokens", "maxnewtokens"})
        keys.push_back(object + name);
    }
  }
  if (!of_usage.contains(field)) return keys;
  for (const std::string object : usage_objects) {
    for (const std::string& name : split(of_usage.at(field), ' ')) keys.push_back(object + name);
  }
  return keys;
}

/// Listed once, since every line that may be a header is tried as every format.
const std::vector<std::string>& usual_keys(Field field) {
  static ByField<std::optional<std::vector<std::string>>> listed;
  std::optional<std::vector<std::string>>& keys = listed[field];
  if (!keys) keys = list_usual_keys(field);
  return *keys;
}

/// Anthropic's and Bedrock's logs split a prompt in three: `input_tokens`, cache reads and cache
/// writes. These must be added up. If the log instead has `prompt_tokens`, or its own count of
/// cached tokens, then its input figure is already the whole prompt.
void add_prompt_parts(TraceLayout& layout, const std::vector<std::string>& keys) {
  const auto has = [&](const std::string& key) {
    return std::count(keys.begin(), keys.end(), key) > 0;
  };
  const std::string input = layout.keys[Field::input][0];
  std::vector<std::string>& hits = layout.keys[Field::cache_hit];
  const bool is_part = input.ends_with("inputtokens");
  if (has(hits[0]) || (!is_part && !input.ends_with("prompttokens"))) return;
  const std::string object = input.substr(0, input.rfind(is_part ? "inputtokens" : "prompttokens"));
  const std::string read = object + "cachereadinputtokens";
  if (is_part) {
    layout.keys[Field::cache_read] = {read};
    layout.keys[Field::cache_write] = {object + "cachecreationinputtokens",
                                       object + "cachewriteinputtokens"};
  } else if (has(read)) {
    hits = {read};
  }
}

/// A response keeps its id beside its usage figures. Where those are not nested, a field called
/// `id` may be anything.
void add_response_id(TraceLayout& layout, const std::vector<std::string>& keys) {
  const std::string& input = layout.keys[Field::input][0];
  const std::size_t usage = input.find("usage");
  if (usage == std::string::npos) return;
  const std::string id = input.substr(0, usage) + "id";
  if (std::count(keys.begin(), keys.end(), id) > 0) layout.keys[Field::response_id] = {id};
}

/// A column that the user names has that meaning alone.
void keep_named_apart(TraceLayout& layout, const ByField<std::optional<std::string>>& named) {
  for (auto i = static_cast<std::size_t>(Field::max_tokens); i < field_count; ++i) {
    const auto field = static_cast<Field>(i);
    for (const std::optional<std::string>& name : named) {
      if (name && !named[field]) std::erase(layout.keys[field], column_key(*name));
    }
  }
}

/// "ms" of "arrival_ms", "arrivalMs" or "Time (ms)".
std::string last_word(std::string_view name) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  while (!name.empty() && !is_letter(name.back())) name.remove_suffix(1);
  std::size_t begin = name.size();
  while (begin > 0 && is_letter(name[begin - 1])) {
    --begin;
    if (begin > 0 && is_letter(name[begin - 1]) && name[begin] < 'a' && name[begin - 1] >= 'a')
      break;
  }
  return lower_case(name.substr(begin));
}

/// The ticks per second of the unit that ends a column's name. For a name that the user gave, the
/// unit must be its last word. Any other is known only by its key, which has lost its word breaks,
/// so there any suffix counts.
std::optional<double> unit_in_name(const std::optional<std::string>& given, std::string_view key) {
  static const std::pair<const char*, double> units[] = {
      {"ms msec msecs millis millisec millisecs milliseconds", 1e3},
      {"us usec usecs micros microsec microseconds", 1e6},
      {"ns nsec nsecs nanos nanosec nanoseconds", 1e9},
      {"s sec secs seconds", 1}};
  if (!given && key == "timestamps") return {};
  for (const auto& [words, ticks] : units) {
    for (const std::string& word : split(words, ' ')) {
      if (given ? last_word(*given) == word : key.ends_with(word)) return ticks;
    }
  }
  return {};
}

std::optional<TraceLayout> layout_as(const TraceFormat& format,
                                     const std::vector<std::string>& keys, KeysOf whose,
                                     const TraceSettings& settings) {
  const auto has = [&](const std::string& key) {
    return std::find(keys.begin(), keys.end(), key) != keys.end();
  };
  if (!settings.format && format.marker != nullptr && !has(column_key(format.marker))) return {};
  TraceLayout layout{.format = format.name,
                     .ticks_per_second = settings.ticks_per_second,
                     .usual_block_tokens = format.block_tokens};
  const auto named = named_columns(settings.columns);
  // Most formats fail on this, before anything has been copied.
  const auto input = static_cast<std::size_t>(Field::input);
  if (!named[Field::input]) {
    const std::vector<std::string>& usual = usual_keys(Field::input);
    if (format.columns.empty() ? std::none_of(usual.begin(), usual.end(), has)
                               : !has(column_key(format.columns[input])))
      return {};
  }
  for (std::size_t i = 0; i < field_count; ++i) {
    const auto field = static_cast<Field>(i);
    const bool is_length = field == Field::input || field == Field::output;
    const std::string own = i < format.columns.size() ? column_key(format.columns[i]) : "";
    std::vector<std::string>& choices = layout.keys[field];
    if (!is_length || own.empty()) choices = usual_keys(field);
    if (!own.empty()) choices.insert(choices.begin(), own);
    if (field == Field::model && (!settings.looks_for_model || settings.columns.model))
      choices.clear();
    if (named[field]) choices = {column_key(*named[field])};
    const auto found = std::find_if(choices.begin(), choices.end(), has);
    if (found == choices.end()) {
      if (is_length || (named[field] && (whose == KeysOf::header || field == Field::time)))
        return {};
      if (field == Field::requests && !named[field]) choices.clear();  // or rows would need it
      continue;
    }
    if (field != Field::error) choices = {std::string(*found)};
    layout.has_session |= field == Field::session;
    layout.has_think_time |= field == Field::think_time;
    // A format is recognised by its own column names, not by those that the user gave.
    if (is_length && !own.empty() && choices[0] != own && !settings.format) return {};
    if (field != Field::time) continue;
    layout.has_time = true;
    if (choices[0] == own || settings.format)
      layout.usual_ticks_per_second = format.ticks_per_second;
    layout.named_ticks_per_second = unit_in_name(named[field], choices[0]);
  }
  add_prompt_parts(layout, keys);
  if (!settings.columns.response_id) add_response_id(layout, keys);
  if (settings.columns.response_id == "none") layout.keys[Field::response_id].clear();
  keep_named_apart(layout, named);
  return layout;
}

}  // namespace

ByField<std::optional<std::string>> named_columns(const ColumnNames& columns) {
  ByField<std::optional<std::string>> named{{columns.time, columns.input, columns.output,
                                             columns.cache_hit, columns.hash_ids,
                                             columns.traffic_class}};
  if (columns.model != "none") named[Field::model] = columns.model;
  named[Field::requests] = columns.requests;
  named[Field::end_time] = columns.end_time;
  named[Field::session] = columns.session;
  named[Field::think_time] = columns.think_time;
  named[Field::answer_time] = columns.answer_time;
  named[Field::date] = columns.date;
  named[Field::max_tokens] = columns.max_tokens;
  if (columns.response_id != "none") named[Field::response_id] = columns.response_id;
  return named;
}

std::optional<Field> TraceLayout::field_of(const std::string& key) const {
  for (std::size_t i = 0; i < field_count; ++i) {
    const std::vector<std::string>& choices = keys[static_cast<Field>(i)];
    if (std::find(choices.begin(), choices.end(), key) != choices.end()) {
      return static_cast<Field>(i);
    }
  }
  return {};
}

bool looks_important(const std::string& key) {
  const auto has = [&](const char* part) { return key.find(part) != std::string::npos; };
  // Anthropic's breakdown of cache writes by lifetime, and its counts of web searches.
  if (has("cachecreationephemeral") || has("servertooluse")) return false;
  return has("cache") || has("reuse") || has("prefixhit") || has("hittokens") ||
         has("requestcount") || has("requestscount") || has("requeststotal") ||
         key.ends_with("requests") || key.ends_with("reqs") || key == "count" || key == "calls" ||
         key == "numcalls" || key == "ncalls" || key == "callcount" || key == "apicalls" ||
         key == "invocations";
}

Seconds duration_unit(const std::string& name) {
  return second / unit_in_name(name, "").value_or(1);
}

std::vector<std::string> trace_format_names() {
  std::vector<std::string> names;
  for (const TraceFormat& format : trace_formats()) names.emplace_back(format.name);
  names.emplace_back(agent_format);
  return names;
}

std::string own_column_name(Field field) {
  return trace_formats()[0].columns[static_cast<std::size_t>(field)];
}

std::optional<TraceLayout> recognise_layout(const std::vector<std::string>& keys, KeysOf whose,
                                            const TraceSettings& settings) {
  for (const TraceFormat& format : trace_formats()) {
    if (settings.format && *settings.format != format.name) continue;
    if (auto layout = layout_as(format, keys, whose, settings)) return layout;
  }
  return {};
}

std::string layout_remedy(const TraceSettings& settings) {
  std::vector<std::string> wanted;
  for (const std::optional<std::string>& name : named_columns(settings.columns)) {
    if (name) wanted.push_back(in_quotes(*name));
  }
  if (!wanted.empty()) {
    return fmt::format("check the names under columns ({}), which must cover input and output",
                       fmt::join(wanted, ", "));
  }
  for (const TraceFormat& format : trace_formats()) {
    if (settings.format == format.name && !format.columns.empty()) {
      return fmt::format("the {} format has {}; set format to auto, or name yours under columns",
                         format.name, fmt::join(format.columns, ", "));
    }
  }
  return "name them, as in `columns: {time: ts, input: prompt, output: reply}`";
}

}  // namespace epsim
