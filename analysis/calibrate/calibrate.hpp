#pragma once

#include <string>
#include <vector>

#include "analysis/calibrate/measurements.hpp"

namespace epsim {

/// Absolute relative errors over some rows.
struct FitErrors {
  int rows = 0;
  double median = 0;
  double worst = 0;
  Location worst_row;
};

struct FittedRow {
  Location where;
  Seconds measured;
  Seconds modelled;
};

struct FamilyFit {
  const Family* family = nullptr;
  FitErrors fitted;
  FitErrors held_out;  // every fourth row of the family
  FitErrors before;    // the base profile, on all rows
  Node parameters;
  std::vector<std::string> on_bounds;  // the parameters that could go no further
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
Calibration calibrate(const std::vector<TimingRow>& timings, const Gpu& gpu, const Software& base,
                      bool holds_out = true);
/// In their order. One that can borrow no fits starts from those of the one before it.
std::vector<Calibration> calibrate(const Timings& timings, const std::vector<Gpu>& gpus,
                                   const Path& base, bool holds_out);

/// A profile that holds the fits and takes the rest from the profile `base`.
std::string profile_text(const std::vector<Calibration>& calibrations, const std::string& base);

}  // namespace epsim
