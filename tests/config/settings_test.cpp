#include <catch2/catch.hpp>

#include "config/values.hpp"
#include "config/yaml.hpp"
#include "support/support.hpp"

namespace epsim {
namespace {
using Catch::Contains;

struct Inner {
  std::optional<int> count;
  Seconds limit = second;
};

void declare(Settings& settings, Inner& inner) {
  settings.add("count", inner.count, values::or_word("auto", values::integer(1, 9)), "");
  settings.add("limit", inner.limit, values::quantity(Seconds{}, hour), "");
}

struct Outer {
  Inner inner{.count = 4};
  std::vector<Inner> items;
};

void declare(Settings& settings, Outer& outer) {
  settings.add("inner", outer.inner, values::record<Inner>(), "");
  settings.add("items", outer.items, values::list_of(values::record<Inner>()), "");
}

std::string complaint(const std::string& yaml) {
  return testing::refusal([&] { read_settings<Outer>(parse_yaml(yaml, "s.yaml")); });
}

}  // namespace

TEST_CASE("given keys replace defaults and overrides replace both") {
  Node root = parse_yaml("inner: {limit: 5ms}\nitems: [{count: 2}, {count: 3}]", "s.yaml");
  apply_override(root, "items.1.count=auto");
  const auto outer = read_settings<Outer>(root);
  CHECK(outer.inner.count == 4);
  CHECK(outer.inner.limit == 5 * millisecond);
  CHECK(outer.items.at(0).count == 2);
  CHECK_FALSE(outer.items.at(1).count);

  const std::string shown = to_yaml(show_settings(outer));
  CHECK(to_yaml(show_settings(read_settings<Outer>(parse_yaml(shown, "s.yaml")))) == shown);
}

TEST_CASE("errors give the file and the line and the remedy") {
  CHECK(complaint("\ninner:\n  cuont: 2") ==
        "s.yaml:3: unknown key 'inner.cuont'; did you mean 'count'?");
  CHECK_THAT(complaint("inner:\n  limit: 5GB"), Contains("s.yaml:2:") && Contains("ms"));
  CHECK_THAT(complaint("inner: {count: 1.5}"), Contains("whole number from 1 to 9"));
  CHECK_THAT(complaint("inner: {count: .nan}"), Contains("whole number"));
  CHECK_THAT(complaint("inner: {}\ninner: {}"), Contains("s.yaml:2:") && Contains("twice"));
  CHECK_THAT(complaint("inner: {}\n---\nitems: []"), Contains("one document"));
  CHECK_THAT(complaint(","), Contains("stray"));
}

TEST_CASE("alias bombs and deep nesting are refused") {
  std::string bomb = "k0: &k0 [x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    bomb += "k" + std::to_string(level) + ": &k" + std::to_string(level) + " [";
    for (int copy = 0; copy < 8; ++copy) bomb += "*k" + std::to_string(level - 1) + ",";
    bomb += "]\n";
  }
  CHECK_THAT(complaint(bomb), Contains("expands to over"));
  CHECK_THAT(complaint("a: &a [*a]"), Contains("contains it"));
  CHECK_THAT(complaint(std::string(10'000, '[')), Contains("deeper than 32"));
}

}  // namespace epsim
