#include "report/browser.hpp"

#include <unistd.h>

#include <catch2/catch.hpp>

#include "core/text.hpp"

namespace epsim::testing {

OpenedPage open_page(const Path& page, const std::string& actions, int width) {
  skip_if_sanitized("the release build's tests open the pages");
  const TempDir folder;
  const Path copy =
      folder.write("page.html", read_file(page) + "<script>" + actions + "</script><script>" +
                                    read_file(source_path("tests/report/probe.js")) + "</script>");
  std::vector<std::string> command = split(
      "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
      "--disable-background-networking --disable-component-update --disable-extensions "
      "--enable-logging=stderr --dump-dom",
      ' ');
  command.insert(command.end(), {"--host-resolver-rules=MAP * ~NOTFOUND",
                                 "--window-size=" + std::to_string(width) + ",900",
                                 "--user-data-dir=" + (folder / "profile").string()});
  // Chromium's sandbox refuses to start as root.
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  command.push_back(copy);
  const ProcessResult browser = run_program(command);

  INFO(browser.err);
  const std::string opening = R"(<script id="found" type="application/json">)";
  const std::size_t start = browser.out.rfind(opening);
  REQUIRE(start != std::string::npos);
  const std::string rest = browser.out.substr(start + opening.size());
  OpenedPage opened;
  opened.found = Json::parse(rest.substr(0, rest.find("</script>")));
  for (const std::string& line : split(browser.err, '\n')) {
    if (line.find(":CONSOLE") != std::string::npos) opened.console.push_back(line);
  }
  return opened;
}

OpenedPage open_report(const Path& folder, const std::string& actions, int width) {
  OpenedPage page = open_page(folder / "report.html", actions, width);
  CAPTURE(page.console);
  CHECK(page.console.empty());
  CHECK(page.found["requests"] == Json::array());
  CHECK(page.found["overflows"] == false);
  for (const char* slip : {"NaN", "undefined", "Infinity", "[object"})
    CHECK_THAT(page.text(), !Catch::Contains(slip));
  return page;
}

}  // namespace epsim::testing
