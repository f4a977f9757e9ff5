#pragma once

#include <string>
#include <vector>

#include "analysis/calibrate/measurements.hpp"
#include "core/json.hpp"

namespace epsim {

/// Absolute relative errors over some rows.
struct FitErrors {
  int rows = 0;
  double median = 0;
  double worst = 0;
  long long worst_line = 0;
};

struct FittedRow {
  long long line = 0;
  Seconds measured;
  Seconds modelled;
};

struct FamilyFit {
  const Family* family = nullptr;
  FitErrors fitted;
  FitErrors held_out;  // every fourth row of the family
  FitErrors before;    // the base profile, on all rows
  Node parameters;
  std::vector<FittedRow> rows;
};

struct Calibration {
  std::string gpu;
  bool holds_out = true;
  std::vector<FamilyFit> families;
  Node fits;  // as a profile holds them under the GPU
  std::vector<std::string> warnings;
};

/// Fits each family that has measurements, starting from `base`'s fit for this GPU.
Calibration calibrate(const std::vector<Measurement>& measurements, const Gpu& gpu,
                      const Software& base, bool holds_out = true);

/// A profile that holds the fits and takes the rest from the profile `base`.
std::string profile_text(const Calibration& calibration, const std::string& base);
std::string calibration_text(const Calibration& calibration);
Json calibration_json(const Calibration& calibration);

}  // namespace epsim
