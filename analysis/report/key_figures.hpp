#pragma once

#include <span>
#include <string>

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

/// A section of a run's summary that has the same figures under each of several names.
struct PartSection {
  const char* key;  // as in summary.json
  const char* noun;
  std::span<const KeyFigure> figures;  // their fields follow "KEY.NAME."

  std::string field(const std::string& name, const KeyFigure& figure) const {
    return key + ("." + name + ".") + figure.field;
  }
};

/// The models, the pools and the inventory.
std::span<const PartSection> part_sections();

}  // namespace epsim
