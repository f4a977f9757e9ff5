#pragma once

#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace epsim::testing {

/// What headless Chromium made of a page.
struct OpenedPage {
  std::vector<std::string> console;  // also gets each request that the page's policy refused
  Json found;                        // by tests/report/probe.js

  std::string text() const { return found.at("text"); }
  /// The points of the chart's dataset with that label.
  const Json& points(const std::string& chart, const std::string& label) const {
    return found.at("charts").at(chart).at(label);
  }
};

/// Opens a copy of the page, runs the JavaScript `actions` in it, and looks at the result.
OpenedPage open_page(const Path& page, const std::string& actions = "", int width = 1200);

/// The same, checking that the page logs nothing, requests nothing and fits the window.
OpenedPage open_report(const Path& folder, const std::string& actions = "", int width = 1200);

}  // namespace epsim::testing
