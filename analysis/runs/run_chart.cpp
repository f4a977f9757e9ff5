#include <fmt/format.h>

#include <cmath>

#include "analysis/runs/run_errors.hpp"
#include "analysis/runs/svg.hpp"
#include "core/text.hpp"
#include "results/wording.hpp"

namespace epsim {
namespace {

constexpr double panel_side = 300;
constexpr double panel_gap = 70;
constexpr double panel_top = 64;
// Okabe and Ito's colours, which the colour-blind can tell apart.
constexpr std::array engine_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"};
constexpr std::size_t engine_grouping = 2;

/// One square with logarithmic axes that span whole decades.
std::string chart_panel(const RunComparison& comparison, Compared what, double left) {
  constexpr PerCompared<const char*> titles{"Time per output token, ms", "Time to first token, ms",
                                            "Tokens a second a GPU", "End to end, ms"};
  std::map<std::string, std::vector<FigurePair>> by_engine;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (std::size_t index = 0; index < comparison.runs.size(); ++index) {
    std::vector<FigurePair>& pairs = by_engine[comparison.runs[index].groups[engine_grouping]];
    const auto pair =
        pair_of(what, comparison.runs[index].measured, comparison.simulated[index].figures);
    if (!pair) continue;
    pairs.push_back(*pair);
    low = std::min(low, std::floor(std::log10(std::min(pair->measured, pair->simulated))));
    high = std::max(high, std::floor(std::log10(std::max(pair->measured, pair->simulated))) + 1);
  }
  const double middle = left + panel_side / 2;
  const double bottom = panel_top + panel_side;
  std::string svg = svg_label(middle, panel_top - 10, "middle", titles[static_cast<int>(what)]);
  if (low > high) return svg + svg_label(middle, panel_top + 30, "middle", "nothing measured");
  const auto along = [&](double value) {
    return (std::log10(value) - low) / (high - low) * panel_side;
  };
  for (int decade = static_cast<int>(low); decade <= high; ++decade) {
    const double value = std::pow(10.0, decade);
    const std::string label = value < 1 ? fmt::format("{:g}", value) : abbreviated(value);
    svg += fmt::format("<path d=\"M{:.0f} {}V{}M{} {:.0f}h{}\" stroke=\"#ddd\"/>\n",
                       left + along(value), panel_top, bottom, left, bottom - along(value),
                       panel_side) +
           svg_label(left + along(value), bottom + 16, "middle", label) +
           svg_label(left - 5, bottom - along(value) + 4, "end", label);
  }
  svg += fmt::format("<path d=\"M{} {}l{} -{}\" stroke=\"#555\"/>\n", left, bottom, panel_side,
                     panel_side);
  std::size_t engine = 0;
  for (const auto& entry : by_engine) {
    // A stroke of no length with round ends is a dot.
    svg += fmt::format(
        R"(<path stroke="{}" stroke-opacity=".6" stroke-width="3" stroke-linecap="round" d=")",
        engine_colours[engine++ % engine_colours.size()]);
    for (const FigurePair& pair : entry.second)
      svg += fmt::format("M{:.1f} {:.1f}h0", left + along(pair.measured),
                         bottom - along(pair.simulated));
    svg += "\"/>\n";
  }
  const ErrorSummary& errors = comparison.overall.of[static_cast<int>(what)];
  return svg + svg_label(middle, bottom + 36, "middle",
                         fmt::format("measured; median error {:.1f}% on {}", 100 * errors.median,
                                     counted(errors.runs, "run")));
}

}  // namespace

std::string comparison_chart(const RunComparison& comparison) {
  const auto panels = static_cast<int>(compared_shown(comparison.overall));
  std::string svg =
      svg_opening(panels * (panel_side + panel_gap) + 30, panel_top + panel_side + 48);
  svg += fmt::format("<g transform=\"translate(16 {}) rotate(-90)\">{}</g>\n",
                     panel_top + panel_side / 2, svg_label(0, 0, "middle", "simulated"));
  double x = panel_gap;
  std::size_t engine = 0;
  for (const auto& entry : comparison.groups[engine_grouping]) {
    svg += fmt::format("<circle cx=\"{}\" cy=\"18\" r=\"4\" fill=\"{}\"/>\n", x,
                       engine_colours[engine++ % engine_colours.size()]) +
           svg_label(x + 10, 22, "start", entry.first);
    x += 110;
  }
  for (int what = 0; what < panels; ++what)
    svg += chart_panel(comparison, static_cast<Compared>(what),
                       panel_gap + what * (panel_side + panel_gap));
  return svg + "</svg>\n";
}

}  // namespace epsim
