#pragma once

#include <span>

namespace epsim {

/// A result field that comparisons and the tables of sweeps and plans show.
struct KeyFigure {
  enum class Unit { count, number, percent, milliseconds, dollars };
  enum class Better { lower, higher, neither };

  const char* field;  // dotted, as in results.csv
  const char* label;
  Unit unit;
  Better better;
};

/// Those of runs, steps and plans together, the most asked for first.
std::span<const KeyFigure> key_figures();

}  // namespace epsim
