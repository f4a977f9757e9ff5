#pragma once

#include <map>
#include <string>
#include <vector>

#include "hardware/gpu.hpp"
#include "io/csv_reader.hpp"

namespace epsim {

/// What one row of a collector's table says, in epsim's own columns.
struct CollectedRow {
  struct Kernel {
    std::map<std::string, std::string> cells;
    double time_us = 0;
    int parts = 1;  // the rows of one engine whose times add up to this measurement's
  };

  std::vector<Kernel> kernels;
  const char* why_left_out = "";  // if there are none
};

using RowReader = CollectedRow (*)(CsvReader&, const Gpu&);

/// How to read the rows of a table with this header; null if the collector has no such table.
RowReader row_reader_for(const CsvReader& csv);

}  // namespace epsim
