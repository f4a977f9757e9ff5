#define CATCH_CONFIG_RUNNER
#define CATCH_CONFIG_NO_POSIX_SIGNALS
#include <catch2/catch.hpp>

int main(int argc, char** argv) {
  // Property tests are seeded, unless the caller chooses a seed.
  setenv("HF_HUB_CACHE", "/nonexistent", /*replace=*/1);  // or a developer's models would count
  setenv("RC_PARAMS", "seed=1", /*replace=*/0);
  // Catch2 returns the number of failures, which could be taken for the status of a skipped test.
  return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
}
