#include "metrics/slo.hpp"

#include <fmt/format.h>

#include "config/values.hpp"
#include "core/text.hpp"

namespace epsim {

namespace {

constexpr std::array latency_names = {"TTFT", "TPOT", "ITL", "end-to-end"};

template <class AnySlo>
auto& limit_on(AnySlo& slo, Latency measure) {
  return *std::array{&slo.ttft, &slo.tpot, &slo.itl, &slo.e2e}[static_cast<std::size_t>(measure)];
}

Value<Seconds> time_limit() { return values::quantity(microsecond, 30 * day); }

void read_percentiles(const Node& map, const std::string& key, Latency measure, Slo& slo) {
  std::optional<Seconds>& longest = limit_on(slo, measure);
  longest.reset();
  for (const Node& child : map.children) {
    const std::optional<double> percent =
        lower_case(child.key).starts_with('p') ? parse_number(child.key.substr(1)) : std::nullopt;
    if (!percent || *percent <= 0 || *percent > 100 || !child.children.empty()) {
      throw InputError(child.where,
                       in_quotes(key + "." + child.key) + " is not a percentile's limit",
                       "write " + key + " as {p90: 5s, p99.9: 20s}");
    }
    PercentileLimit& added = slo.percentiles.emplace_back(PercentileLimit{measure, *percent});
    time_limit().read(child, key + "." + child.key, added.limit);
    if (measure != Latency::itl) longest = std::max(longest.value_or(Seconds{}), added.limit);
  }
}

/// A limit for every request, or limits on percentiles.
Value<Slo> limit_value(Latency measure) {
  const auto plain = values::or_word("none", time_limit());
  return {[=](const Node& node, const std::string& key, Slo& slo) {
            std::erase_if(slo.percentiles,
                          [&](const PercentileLimit& each) { return each.measure == measure; });
            if (node.kind == Node::Kind::map) return read_percentiles(node, key, measure, slo);
            plain.read(node, key, limit_on(slo, measure));
          },
          [=](const Slo& slo) {
            Node map{.kind = Node::Kind::map};
            for (const PercentileLimit& each : slo.percentiles) {
              if (each.measure != measure) continue;
              map.children.emplace_back(time_limit().show(each.limit)).key =
                  fmt::format("p{}", each.percent);
            }
            return map.children.empty() ? plain.show(limit_on(slo, measure)) : map;
          },
          [=](const Slo& slo) {
            SettingInfo info = plain.describe(limit_on(slo, measure));
            info.accepts += ", or percentiles such as {p90: 5s}";
            info.json_types.emplace_back("object");
            return info;
          }};
}

}  // namespace

std::string PercentileLimit::text() const {
  return fmt::format("{} p{} under {}", latency_names[static_cast<std::size_t>(measure)], percent,
                     rounded_text(limit));
}

std::vector<std::pair<const char*, Seconds>> Slo::limits() const {
  std::vector<std::pair<const char*, Seconds>> named;
  for (std::size_t measure = 0; measure < latency_names.size(); ++measure) {
    if (const std::optional<Seconds>& limit = limit_on(*this, static_cast<Latency>(measure)))
      named.emplace_back(latency_names[measure], *limit);
  }
  return named;
}

std::string Slo::limits_text() const {
  std::string text;
  for (const auto& [name, limit] : limits())
    text += fmt::format("{} {} {}", text.empty() ? "within" : " and", name, rounded_text(limit));
  return text.empty() ? "completed" : text;
}

Slo Slo::per_request() const {
  Slo plain = *this;
  for (const PercentileLimit& each : std::exchange(plain.percentiles, {}))
    limit_on(plain, each.measure).reset();
  return plain;
}

Slo Slo::with_ttft_times(double factor) const {
  Slo changed = *this;
  if (ttft) changed.ttft = *ttft * factor;
  for (PercentileLimit& each : changed.percentiles) {
    if (each.measure == Latency::ttft) each.limit = each.limit * factor;
  }
  return changed;
}

void declare(Settings& settings, Slo& slo) {
  settings.add("ttft", slo, limit_value(Latency::ttft),
               "Limit on a request's time to its first token.");
  settings.add("tpot", slo, limit_value(Latency::tpot),
               "Limit on a request's time per output token after the first.");
  settings.add("itl", slo, limit_value(Latency::itl),
               "Limit on a request's inter-token latency: the longest that it waits between two "
               "steps that give it tokens. Percentiles are of all such gaps.");
  settings.add("e2e", slo, limit_value(Latency::e2e), "Limit on a request's whole time.");
  settings.add(
      "attainment", slo.attainment, values::fraction(),
      "The share of arrived requests that must meet every limit that is not a percentile's.");
}

}  // namespace epsim
