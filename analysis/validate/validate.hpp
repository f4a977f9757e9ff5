#pragma once

#include <string>
#include <vector>

#include "analysis/validate/figures.hpp"
#include "core/json.hpp"

namespace epsim {

struct Comparison {
  std::string setup;
  Figure figure;
  double simulated = 0;

  double error() const { return simulated / figure.published - 1; }
};

struct SourceResult {
  std::string title;
  std::string citation;
  std::vector<Comparison> rows;
};

using Validation = std::vector<SourceResult>;

/// Simulates each case in a process of its own. `steps_only` leaves out whole runs.
Validation validate(const std::vector<Source>& sources, bool steps_only);

std::string validation_text(const Validation& validation);
/// A table under a heading for each source, as docs/accuracy.md has them.
std::string validation_markdown(const Validation& validation);
Json validation_json(const Validation& validation);
/// Every figure's error, as an SVG picture.
std::string validation_chart(const Validation& validation);

}  // namespace epsim
