// What users stored with a release, and the programs that they wrote against it, must keep working.
// A release's folder is named for its commit. All in it was read or written by that commit, and
// never changes:
//
//   answers.json  commands, each with its --json answer and the columns of the CSV files it wrote
//   flags.txt     every command's flags
//   keys.txt      every key of a scenario that was new in it
//
// repinned/COMMIT.json has, by command, today's value of each figure that has been corrected since.

#include <array>
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "core/text.hpp"
#include "io/output_file.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

constexpr std::array releases{"cca3a52", "cd5172d"};

Path folder_of(const std::string& release) { return source_path("tests/release") / release; }

std::vector<std::string> lines_of(const Path& file) {
  return split(trimmed(read_file(file)), '\n');
}

bool is_same_figure(const Json& pinned, const Json& today) {
  if (!pinned.is_number() || !today.is_number())
    return pinned.type() == today.type() && (!pinned.is_boolean() || pinned == today);
  return (!pinned.is_number_integer() || today.is_number_integer()) &&
         today.get<double>() == Approx(pinned.get<double>()).epsilon(0.01).margin(1e-3);
}

/// Adds to `moved` today's value of each figure that is over 1% from `pinned`. Later releases may
/// add fields and reword sentences, but must keep every field.
void add_moved(const Json& pinned, const Json& today, const Json::json_pointer& at, Json& moved) {
  CAPTURE(at.to_string());
  REQUIRE(today.contains(at));
  const Json& expected = pinned[at];
  if (!is_same_figure(expected, today[at])) {
    moved[at.to_string()] = today[at];
  } else if (expected.is_object() ||
             (expected.is_array() && !expected.empty() && !expected[0].is_string())) {
    for (const auto& part : expected.items()) add_moved(pinned, today, at / part.key(), moved);
  }
}

Json moved_figures(const Json& pinned, const Json& today) {
  Json moved = Json::object();
  add_moved(pinned, today, Json::json_pointer(), moved);
  return moved;
}

void add_keys(const Json& schema, const std::string& prefix, std::set<std::string>& keys) {
  const Json properties = schema.value("properties", Json::object());
  for (const auto& property : properties.items()) {
    keys.insert(prefix + property.key());
    add_keys(property.value(), prefix + property.key() + ".", keys);
  }
  for (const Json& form : schema.value("anyOf", Json::array())) add_keys(form, prefix, keys);
  if (schema.contains("items")) add_keys(schema["items"], prefix, keys);
}

}  // namespace

TEST_CASE("each release's files give its answers with every field and column") {
  const std::string release = GENERATE(from_range(releases));
  const TempDir folder;
  std::filesystem::copy(folder_of(release), folder.path(),
                        std::filesystem::copy_options::recursive);
  std::filesystem::current_path(folder.path());
  const Json repinned = read_json(source_path("tests/release/repinned") / (release + ".json"));
  const Path proposal = program_path().parent_path() / (release + ".json");
  INFO("If the figures were meant to move, copy " << proposal << " to tests/release/repinned");
  Json all_moved = Json::object();
  for (const Json& released : read_json("answers.json")) {
    const std::string command = released["command"];
    CAPTURE(command);
    const Json today = epsim_json(split(command, ' '));
    Json pinned = released["answer"];
    if (const Json moved = moved_figures(pinned, today); !moved.empty()) all_moved[command] = moved;
    const Json corrected = repinned.value(command, Json::object());
    for (const auto& figure : corrected.items())
      pinned[Json::json_pointer(figure.key())] = figure.value();
    CHECK(moved_figures(pinned, today) == Json::object());
    for (const auto& file : released["columns"].items()) {
      const std::vector<std::string> columns = split(lines_of(file.key()).front(), ',');
      for (const std::string& column : split(file.value().get<std::string>(), ','))
        CHECK_THAT(columns, Catch::VectorContains(column));
    }
  }
  write_file(proposal, json_text(all_moved));
  std::filesystem::current_path(folder.path().parent_path());
}

TEST_CASE("every flag of each release is still there") {
  for (const std::string& line :
       lines_of(folder_of(GENERATE(from_range(releases))) / "flags.txt")) {
    const std::vector<std::string> command_and_flags = split(line, ':');
    std::string help = run_epsim(split(command_and_flags[0] + " --help", ' ')).out;
    help = help.substr(0, help.find("Examples"));
    std::replace(help.begin(), help.end(), ',', ' ');
    for (const std::string& flag : split(trimmed(command_and_flags[1]), ' '))
      CHECK_THAT(help, Catch::Contains(" " + flag + " "));
  }
}

TEST_CASE("every scenario key of each release is still there") {
  std::set<std::string> keys;
  add_keys(epsim_json({"schema"}), "", keys);
  for (const std::string& key : lines_of(folder_of(GENERATE(from_range(releases))) / "keys.txt")) {
    CAPTURE(key);
    CHECK(keys.contains(key));
  }
}

TEST_CASE("fifteen minutes of the production day give the first release's headline") {
  skip_if_sanitized("too long");
  const Json run = epsim_json({"run", "deepseek-day", "--set", "workload.window=22:00..22:15"});
  CHECK(run["requests"]["completed"] == 2'154'056);
  CHECK(run["tokens"] ==
        Json{{"input", 8'416'754'906}, {"cache_hit", 4'735'110'510}, {"output", 2'328'188'815}});
  CHECK(run["money"]["cost"].get<double>() == Approx(278 * 8 * 2.0 / 4));
  CHECK(run["money"]["revenue"].get<double>() == Approx(7786.553));
  // On an empty fleet, as that release ran a window, the speed was 21.3.
  CHECK(run["output_speed"].get<double>() == Approx(19.50).epsilon(0.01));
  CHECK(run["ttft_ms"]["mean"].get<double>() == Approx(3564.5).epsilon(0.02));
  CHECK(run["slo"]["attainment"].get<double>() == Approx(0.9962).margin(0.001));
}

}  // namespace epsim::testing
