#pragma once

#include "analysis/calibrate/timings.hpp"
#include "io/csv_reader.hpp"

namespace epsim {

/// The tables of kernel timings that NVIDIA's AIConfigurator collects, in the columns of
/// docs/calibration.md#published-tables. Each is known by its header.
class CollectorTables {
 public:
  CollectorTables(const std::vector<Gpu>& gpus, Timings& timings)
      : gpus_(gpus), timings_(timings) {}

  /// False, with nothing read, if it is no such table.
  bool read(CsvReader& csv);
  /// Adds the fastest timing of each shape, shuffled so that every fourth is a fair sample.
  void finish();

 private:
  using Cells = std::map<std::string, std::string>;
  struct Timed {
    Location where;
    double time_us = 0;
    int missing_parts = 0;
  };

  const std::vector<Gpu>& gpus_;
  Timings& timings_;
  /// By GPU, shape and engine.
  std::map<std::string, std::map<Cells, std::multimap<std::string, Timed>>> shapes_;
};

}  // namespace epsim
