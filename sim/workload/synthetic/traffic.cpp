#include "workload/synthetic/traffic.hpp"

#include <fmt/format.h>

#include <numeric>

#include "config/yaml.hpp"
#include "workload/request.hpp"

namespace epsim {
namespace {

constexpr int most_tokens = max_request_tokens;
constexpr std::size_t max_curve_levels = 20'000;

bool has_weight(const std::vector<double>& weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0) > 0;
}

void check_lengths(const Lengths& lengths, const Node& node, const std::string& key) {
  if (!lengths.weights.empty() &&
      (lengths.weights.size() != lengths.values.size() || !has_weight(lengths.weights))) {
    throw InputError(node.locate("weights"), key + ".weights do not match its values",
                     "give one weight for each value, not all of them 0");
  }
  if (lengths.in_order && (lengths.values.empty() || !lengths.weights.empty())) {
    throw InputError(node.locate("in_order"), key + ".in_order needs values without weights",
                     "list the lengths under values, or leave it out");
  }
  const bool is_capped = lengths.cv > 0 || node.find("max") != nullptr;
  if (lengths.values.empty() && is_capped && lengths.mean > lengths.max) {
    throw InputError(
        node.where,
        fmt::format("{} has a mean of {}, over its max of {}", key, lengths.mean, lengths.max),
        "raise max or lower the mean");
  }
  for (const char* lognormal_key : {"mean", "cv", "max"}) {
    if (!lengths.values.empty() && node.find(lognormal_key) != nullptr) {
      throw InputError(node.locate(lognormal_key),
                       fmt::format("{} has both values and {}", key, lognormal_key),
                       "keep the values for an empirical distribution, or mean, cv and max");
    }
  }
}

void spread_evenly(Lengths& lengths, const Node& node, const std::string& key) {
  const std::vector<int>& ends = lengths.between;
  if (ends.size() != 2 || ends[0] > ends[1] || node.children.size() > 1) {
    throw InputError(node.locate("between"), key + ".between takes two lengths, and no other key",
                     "write the shortest and the longest, as in {between: [800, 1000]}");
  }
  for (int length = ends[0]; length <= ends[1]; ++length) lengths.values.push_back(length);
}

/// A distribution, or a bare number for a constant length.
Value<Lengths> lengths_value() {
  return {
      [](const Node& node, const std::string& key, Lengths& lengths) {
        const bool is_map = node.kind == Node::Kind::map;
        if (!is_map || !node.text.empty()) {
          int constant = 0;
          values::integer(1, most_tokens).read(is_map ? scalar_under(node) : node, key, constant);
          lengths = {.mean = 1.0 * constant,
                     .cv = 0,
                     .max = std::max(constant, lengths.max),
                     .is_max_stated = lengths.is_max_stated};
        }
        if (!is_map) return;
        lengths.values.clear();
        lengths.weights.clear();
        lengths.between.clear();
        lengths.in_order = false;
        settings_of(lengths).read(node, key);
        lengths.is_max_stated |= node.find("max") != nullptr;
        if (!lengths.between.empty()) spread_evenly(lengths, node, key);
        check_lengths(lengths, node, key);
      },
      [](const Lengths& lengths) {
        Node map = show_settings(lengths);
        std::erase_if(map.children, [&](const Node& child) {
          if (!lengths.between.empty() || child.key == "between")
            return lengths.between.empty() || child.key != "between";
          if (child.key == "in_order") return !lengths.in_order;
          return (child.kind == Node::Kind::list) == lengths.values.empty();
        });
        return map;
      },
      [](const Lengths& lengths) {
        SettingInfo info = describe_settings(lengths);
        info.accepts += ", or a number for a constant length";
        info.json_types.emplace_back("integer");
        return info;
      }};
}

Value<std::vector<double>> levels_value() {
  Value<std::vector<double>> list = values::list_of(values::number(0, 1e15));
  list.read = [read = list.read](const Node& node, const std::string& key,
                                 std::vector<double>& levels) {
    read(node, key, levels);
    if (levels.size() > max_curve_levels || (!levels.empty() && !has_weight(levels))) {
      throw InputError(node.where, key + " is not a usable demand curve",
                       fmt::format("give at most {} levels, not all of them 0", max_curve_levels));
    }
  };
  return list;
}

void read_traffic_keys(const Node& map, const std::string& key, Traffic& traffic) {
  settings_of(traffic).read(map, key);
  const std::string name = key.empty() ? "cache_hit" : key + ".cache_hit";
  if (traffic.cache_hit.hitting_requests() < traffic.cache_hit.share) {
    throw InputError(map.locate("cache_hit"), name + ".requests is below its share",
                     "that many tokens cannot hit in so few requests, so raise it or write auto");
  }
  if (traffic.conversations && traffic.cache_hit.share > 0) {
    throw InputError(map.locate("cache_hit"), name + " cannot go with conversations",
                     "their hits come from the simulated cache, so set the share to 0");
  }
  if (traffic.samples > 1 && (traffic.conversations || traffic.cache_hit.share > 0)) {
    throw InputError(map.locate("samples"),
                     fmt::format("{}samples cannot go with {}", key.empty() ? "" : key + ".",
                                 traffic.conversations ? "conversations" : "cache_hit"),
                     traffic.conversations
                         ? "set one of them to its default: samples to 1, or conversations to none"
                         : "their hits come from the simulated cache, so set the share to 0");
  }
}

Value<Path> description_file() { return values::builtin_or_file("workloads/traffic"); }

Traffic named_traffic(const Node& name, const std::string& key) {
  Traffic traffic{.is_edited = false};
  description_file().read(name, key, traffic.base.emplace());
  read_traffic_keys(load_yaml(*traffic.base), "", traffic);
  return traffic;
}

/// `info` that also takes the name of a description.
SettingInfo or_description(SettingInfo info) {
  const SettingInfo name = description_file().describe({});
  info.accepts = fmt::format("{}, or {}", name.accepts, info.accepts);
  info.json_types.emplace_back("string");
  info.words = name.words;
  return info;
}

}  // namespace

MaxTokens Traffic::output_limit() const {
  using enum MaxTokens::Kind;
  if (max_tokens.kind != automatic) return max_tokens;
  // Only a benchmark's client can make answers of a constant, listed or evenly spread length.
  if (output.values.empty() ? output.cv == 0 : output.in_order || !output.between.empty())
    return {exact};
  if (output.values.empty() && output.is_max_stated)
    return {count, static_cast<std::uint32_t>(output.max)};
  return {none};
}

void declare(Settings& s, Lengths& lengths) {
  s.add("mean", lengths.mean, values::number(1, most_tokens), "Mean tokens, after the cap.");
  s.add("cv", lengths.cv, values::number(0, 10),
        "Standard deviation over mean of the lognormal, before the cap; 0 is constant.");
  s.add("max", lengths.max, values::integer(1, most_tokens), "The cap on a lognormal length.");
  s.add("values", lengths.values, values::list_of(values::integer(1, most_tokens)),
        "Lengths to draw from, in place of mean, cv and max.");
  s.add(
      "between", lengths.between, values::list_of(values::integer(1, most_tokens)),
      "The shortest and the longest length of a uniform distribution, in place of the other keys.");
  s.add("weights", lengths.weights, values::list_of(values::number(0, 1e15)),
        "How often each value occurs; equally often if absent.");
  s.add("in_order", lengths.in_order, values::boolean(),
        "Take the values one after another, and then again from the first, in place of at random.");
}

void declare(Settings& s, ArrivalProcess& arrivals) {
  s.add("rate", arrivals.rate, values::number(1e-6, 1e6), "Mean requests per second.");
  s.add("arrival_cv", arrivals.cv, values::number(0, 10),
        "Standard deviation over mean of the gamma-distributed gaps: 0 is even, 1 is Poisson, and "
        "more is bursty.");
}

void declare(Settings& s, StatedHits& hits) {
  s.add("share", hits.share, values::fraction(), "Share of input tokens found in the cache.");
  s.add("requests", hits.requests, values::or_word("auto", values::fraction()),
        "Share of requests that hit, each for the same part of its prompt; auto is halfway from "
        "share to 1.");
}

void declare(Settings& s, Conversations& conversations) {
  s.add("turns", conversations.turns, values::number(1, 1000),
        "Mean requests in a conversation (geometric).");
  s.add("turn_gap", conversations.turn_gap, values::quantity(millisecond, day),
        "Mean time from one turn's arrival to the next: half is fixed and half exponential.");
  s.add("think_time", conversations.think_time,
        values::or_word("none", values::quantity(Seconds{}, day)),
        "The mean delay from an answer to the next turn: half is fixed and half exponential. "
        "Setting it makes each turn wait for the previous answer, in place of turn_gap.");
  s.add("first_input", conversations.first_input, values::or_word("same", lengths_value()),
        "New tokens in the first turn, where they differ from input.");
  s.add("system_prompt", conversations.system_prompt, values::integer(0, 1 << 20),
        "Tokens at the start of every prompt that conversations share.");
  s.add("system_prompts", conversations.system_prompts, values::integer(1, 1'000'000),
        "Different system prompts, used equally often.");
  s.add("output_kept", conversations.output_kept, values::fraction(),
        "Share of an answer that stays in later prompts; reasoning is usually dropped.");
  s.add("max_context", conversations.max_context, values::integer(2, most_tokens),
        "A later turn whose prompt and output would pass this starts its history afresh.");
  s.add("block_tokens", conversations.block_tokens, values::integer(16, 32'768),
        "Tokens in a cache block.");
}

void declare(Settings& s, Traffic& traffic) {
  s.add("duration", traffic.duration,
        values::or_word("auto", values::quantity(millisecond, max_workload_time)),
        "How long requests arrive; auto is until `requests` have been sent, or else one pass of "
        "the curve, or else an hour.");
  s.add("requests", traffic.requests,
        values::or_word("unlimited", values::big_integer(1, 100'000'000'000)),
        "The most requests to send.");
  declare(s, traffic.arrivals);
  s.add("starts_at", traffic.demand.starts_at, values::or_word("auto", values::clock_time()),
        "Clock time at which the traffic and its curve start; auto is midnight.");
  s.add("curve", traffic.demand.levels, levels_value(),
        "Relative demand in each step, smoothed so that every step keeps its total; it repeats.");
  s.add("curve_step", traffic.demand.step, values::quantity(second, 31 * day),
        "Time that each level of the curve covers.");
  s.add("concurrency", traffic.concurrency, concurrency_value(),
        "Runs a closed loop with this many clients, in place of arrival times. Each client sends "
        "its next request, or begins its next session, when the last one ends.");
  s.add("input", traffic.input, lengths_value(),
        "Prompt tokens; in conversations, the new tokens of each turn.");
  s.add("output", traffic.output, lengths_value(), "Output tokens.");
  s.add("max_tokens", traffic.max_tokens, max_tokens_value(),
        "The limit that clients set on an answer, which stops there. exact is each answer's own "
        "length. auto is exact for a constant output, `between` and `in_order`, or else a stated "
        "output.max, or else none.");
  s.add("samples", traffic.samples, values::integer(1, 65'536),
        "Answers drawn from each prompt, as in RL rollouts. Each counts as a request; they arrive "
        "together and share the prompt in the prefix cache.");
  s.add("cache_hit", traffic.cache_hit, values::record<StatedHits>(),
        "A fixed prefix cache hit rate, for traffic without conversations.");
  s.add("conversations", traffic.conversations,
        values::or_word("none", values::record<Conversations>()),
        "Multi-turn conversations, whose shared prefixes go through the simulated cache.");
}

Value<Traffic> traffic_value() {
  return {[](const Node& node, const std::string& key, Traffic& traffic) {
            if (node.kind != Node::Kind::map) {
              traffic = named_traffic(node, key);
              return;
            }
            if (!node.text.empty()) traffic = named_traffic(scalar_under(node), key);
            if (const Node* base = node.find("base")) traffic = named_traffic(*base, key + ".base");
            Node own = node;
            std::erase_if(own.children, [](const Node& child) { return child.key == "base"; });
            read_traffic_keys(own, key, traffic);
            traffic.is_edited = true;
          },
          [](const Traffic& traffic) {
            // Read back, the default output.max would count as stated.
            Traffic shown = traffic;
            if (traffic.output_limit().kind == MaxTokens::Kind::none)
              shown.max_tokens = traffic.output_limit();
            Node keys = show_settings(shown);
            if (!traffic.base) return keys;
            Node base = description_file().show(*traffic.base);
            if (!traffic.is_edited) return base;
            keys.children.insert(keys.children.begin(), base)->key = "base";
            return keys;
          },
          [](const Traffic& /*traffic*/) {
            SettingInfo info = describe_settings<Traffic>();
            SettingInfo base = description_file().describe({});
            base.key = "base";
            base.help = "A description to start from; the other keys override it.";
            info.children.insert(info.children.begin(), base);
            return or_description(info);
          }};
}

Value<DemandShape> demand_value() {
  // A curve taken from a description is shown by its values, under that description's keys.
  const auto keys_of = [](DemandShape& shape) {
    Settings s;
    s.add("levels", shape.levels, levels_value(), "Relative demand in each step.");
    s.add("step", shape.step, values::quantity(second, 31 * day), "Time that a level covers.");
    s.add("starts_at", shape.starts_at, values::or_word("auto", values::clock_time()),
          "Clock time of the first level, at which the run starts; auto is the trace's own.");
    return s;
  };
  return {[=](const Node& node, const std::string& key, DemandShape& shape) {
            if (node.kind == Node::Kind::map) {
              if (!node.text.empty()) demand_value().read(scalar_under(node), key, shape);
              keys_of(shape).read(node, key);
            } else if (node.kind == Node::Kind::list) {
              levels_value().read(node, key, shape.levels);
            } else {
              shape = named_traffic(node, key).demand;
            }
          },
          [=](DemandShape shape) { return keys_of(shape).show(); },
          [=](DemandShape shape) {
            SettingInfo info = or_description(keys_of(shape).describe());
            info.accepts += ", or a list of hourly levels";
            info.json_types.emplace_back("array");
            return info;
          }};
}

Value<std::optional<int>> concurrency_value() {
  return values::or_word("none", values::integer(1, 10'000'000));
}

}  // namespace epsim
