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

/// Runs the production day, a trace replay and the example plug-in from an empty folder, with no
/// environment.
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

  // Every header outside the standard library has a folder or an extension in its name.
  for (const std::string& line : split(read_file(prefix / "include/epsim/plugin.hpp"), '\n')) {
    if (line.starts_with("#include")) CHECK_THAT(line, Catch::Matches("#include <[a-z_]+>"));
  }
  output_of({"c++", "-std=c++20", "-shared", "-fPIC", "-I", prefix / "include",
             prefix / "share/epsim/examples/soonest.cpp", "-o", elsewhere / "soonest.so"});
  const Json with_plugin =
      Json::parse(epsim({"run", "one-node", "--plugin", "soonest.so", "--json", "--set",
                         "colocated.balancer=soonest", "--set", "colocated.units=2"}));
  CHECK(with_plugin["requests"]["completed"] == with_plugin["requests"]["arrived"]);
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

/// The Debian packages whose headers the program was compiled with. Those of the compiler and the
/// C library ask for no notice.
std::vector<std::string> packages_compiled_in() {
  const char* const script = R"(ninja -C "$0" -t deps |
    awk '/^[^ ]/ {is_ours = /^CMakeFiles\/epsim/} is_ours && /^ +\/usr\// {print $1}' | sort -u |
    xargs realpath | xargs dpkg-query --search | cut -d: -f1 | sort -u |
    grep -Ev '^(libc6|linux-libc|libstdc|libgcc|libclang)')";
  return split(trimmed(output_of({"sh", "-c", script, release_build()})), '\n');
}

TEST_CASE("the deb has its libraries as dependencies and their notices and works anywhere") {
  if (run_program({"dpkg", "--version"}).status != 0) testing::skip_test("there is no dpkg");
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
  std::vector<std::string> inside = packages_compiled_in();
  inside.emplace_back("libjs-chart.js");
  for (const std::string& package : inside) {
    CHECK(read_file(folder / "root/usr/share/doc/epsim/licences" / package) ==
          read_file("/usr/share/doc/" + package + "/copyright"));
  }
  check_installation(folder / "root/usr");
  const char* const script = R"(import epsim
trace = "usr/share/epsim/workloads/samples/requests.csv"
print(len(epsim.run("one-node", trace=trace, requests=True).requests)))";
  CHECK(output_of({"env", "-i", "-C", folder / "root", "PATH=usr/bin",
                   "PYTHONPATH=usr/lib/python3/dist-packages", "/usr/bin/python3", "-c", script}) ==
        "300\n");
}

TEST_CASE("cmake --install gives a program that works from any folder") {
  const testing::TempDir prefix;
  output_of({"cmake", "--install", release_build(), "--prefix", prefix.path()});
  check_installation(prefix.path());
}

TEST_CASE("without apt the missing programs and libraries are named") {
  const testing::TempDir folder;
  output_of({"sh", "-c",
             R"sh(for name in bash dirname tr cmake; do ln -s "$(command -v $name)" "$0"; done)sh",
             folder.path()});
  const ProcessResult programs =
      run_program({"env", "PATH=" + folder.path().string(), testing::source_path("dev"), "build"});
  CHECK(programs.status == 1);
  CHECK_THAT(programs.err, Catch::Contains(": c++ ninja pkg-config\n"));

  const ProcessResult libraries = run_program(
      {"cmake", "-S", testing::source_path("."), "-B", folder / "build", "-G", "Ninja",
       "-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_pugixml=ON"});
  CHECK(libraries.status == 1);
  CHECK_THAT(libraries.err, Catch::Contains("  CLI11\n") && Catch::Contains("  pugixml\n"));
}

}  // namespace
}  // namespace epsim
