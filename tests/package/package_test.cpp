#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "core/builtin_table.hpp"
#include "core/text.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {

std::string output_of(const std::vector<std::string>& command) {
  const ProcessResult result = run_program(command);
  INFO(command[0] << " says: " << result.out << result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

Path release_build() {
  testing::skip_if_sanitized("a sanitized build is not one to install");
  return testing::program_path().parent_path();
}

/// Runs the production day and a trace replay from an empty folder, with no environment.
void check_installation(const Path& prefix) {
  const testing::TempDir elsewhere;
  const auto epsim = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     {"env", "-i", "-C", elsewhere.path(), prefix / "bin/epsim"});
    return output_of(arguments);
  };
  CHECK(epsim({"--version"}) == "epsim " + std::string(program_version()) + "\n");
  CHECK(read_file(prefix / "bin/epsim").find(testing::source_path("scenarios")) ==
        std::string::npos);
  CHECK(read_file(prefix / "share/doc/epsim/copyright").starts_with("MIT License"));

  epsim({"run", "deepseek-day", "--set", "duration=10s", "--out", "day"});
  CHECK(read_json(elsewhere / "day/summary.json")["nodes"]["peak"] == 29 * 4 + 9 * 18);
  CHECK_THAT(read_file(elsewhere / "day/report.html"), Catch::Contains("Chart.js v"));

  epsim({"init", "--trace", prefix / "share/epsim/workloads/samples/requests.csv"});
  CHECK(Json::parse(epsim({"run", "scenario.yaml", "--json"}))["requests"]["completed"] == 300);
}

/// The Debian packages that hold the libraries which `program` links to.
std::set<std::string> packages_linked_by(const Path& program) {
  std::vector<std::string> search = {"dpkg-query", "--search"};
  for (const std::string& line : split(output_of({"objdump", "-p", program}), '\n')) {
    if (trimmed(line).starts_with("NEEDED"))
      search.push_back("*-linux-gnu/" + line.substr(line.rfind(' ') + 1));
  }
  std::set<std::string> packages;
  for (const std::string& line : split(trimmed(output_of(search)), '\n'))
    packages.insert(line.substr(0, line.find(':')));
  return packages;
}

TEST_CASE("the deb depends on exactly the libraries it links and works from any folder") {
  const testing::TempDir folder;
  output_of({"cpack", "--config", release_build() / "CPackConfig.cmake", "-B", folder.path()});
  const Path deb =
      folder / ("epsim_" + std::string(program_version()) + "_" +
                std::string(trimmed(output_of({"dpkg", "--print-architecture"}))) + ".deb");
  output_of({"dpkg-deb", "--extract", deb, folder / "root"});

  std::set<std::string> depends;
  for (const std::string& entry : split(output_of({"dpkg-deb", "--field", deb, "Depends"}), ','))
    depends.insert(split(trimmed(entry), ' ')[0]);
  const std::set<std::string> linked = packages_linked_by(folder / "root/usr/bin/epsim");
  CAPTURE(depends, linked);
  // A package may be named by a longer virtual name, such as libspdlog1.10-fmt9.
  CHECK(
      std::equal(depends.begin(), depends.end(), linked.begin(), linked.end(),
                 [](const auto& name, const auto& package) { return name.starts_with(package); }));
  check_installation(folder / "root/usr");
}

TEST_CASE("cmake --install gives a program that works from any folder") {
  const testing::TempDir prefix;
  output_of({"cmake", "--install", release_build(), "--prefix", prefix.path()});
  check_installation(prefix.path());
}

}  // namespace
}  // namespace epsim
