#include "analysis/launch/shell.hpp"

#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "support/support.hpp"

namespace epsim::testing {
namespace {

/// The arguments of each `say` that epsim takes to run, a line for each.
std::string said(const std::string& text) {
  std::string lines;
  for (const launch::ShellCommand& command : launch::read_shell(text, {"a.sh", 1}).commands) {
    if (command.words.front() != "say") continue;
    lines += fmt::format("{}{}\n", command.runs.is_unknown() ? "? " : "",
                         fmt::join(command.words.begin() + 1, command.words.end(), " "));
  }
  return lines;
}

}  // namespace

TEST_CASE("conditions and loops and sums come out as they do in bash") {
  const std::string script = GENERATE(
      as<std::string>{}, "A=no; X=1\nif [ \"$A\" = yes ]; then\n X=2\nfi\nsay $X",
      "N=8\nif [ $N -gt 8 ]; then say a; elif test $N -eq 8; then say b; else say c; fi; say d",
      "M=r1-fp4\nif [[ $M == *fp4 && -n $M ]]; then say a; fi\nif [[ -z $M || $M != r* ]]; then "
      "say b; fi",
      "E=\nif [ -z \"$E\" ]; then if ! [ 1 -lt 2 ]; then say a; else say ${E:-b}; fi; fi",
      "if false; then if true; then say a; else say b; fi; else say c; fi",
      "D=0\n[ $D = 1 ] && say a || say b\n[ $D = 0 ] &&\n { say c; say d; }\n[ $D = 0 ] || { say "
      "e; }",
      "ON=true; if $ON; then say a; fi; if (( 2 * 3 > 6 )); then say b; fi",
      "G=h200\ncase $G in\n b200|b300) say a;;\n # Hopper\n (h*) say b\n ;;\n *) say "
      "c;;\nesac\nsay d",
      "A=(x); if [ a = a ]; then A+=(y z); else A+=(w); fi; S=1; S+=2; say \"${A[@]}\" $S",
      "for i in 0 1 # two\ndo\n for j in {1..2}; do say $i $((8000 + 2 * i + j)); done\ndone; say "
      "$i",
      "N=3; for i in $(seq 0 $((N - 1))); do say $i; done; for i in `seq 1 2 4`; do say $i; done",
      "for i in 1 2 3; do say $i; [ $i = 2 ] && break; done; E=; for i in $E; do say no; done",
      "A=4; B=$((A * 2)); say $B $(( ($A + ${B}) / 5 )) $((7 % 4 - -1)) $((10 - 3 - 2))");
  CAPTURE(script);
  const ProcessResult shell = run_program({"bash", "-c", "say() { echo \"$@\"; }\n" + script});
  REQUIRE_FALSE(shell.out.empty());
  CHECK(said(script) == shell.out);
}

TEST_CASE("what a script does not decide stays undecided") {
  CHECK(said("if [ \"$A\" = 1 ]; then say a; else say b; fi; say c") == "? a\n? b\nc\n");
  CHECK(said("if [ -f /x ]; then say a; fi; if grep -q x y; then say b; fi") == "? a\n? b\n");
  CHECK(said("for n in $NODES; do say a; done; for i in {1..5000}; do say b; done") ==
        "? a\n? b\n");
  CHECK(said("if [[ $A = 1 && a = b ]]; then say a; fi; cd /x && say b") == "b\n");
  CHECK(said("say $((A * 2)) $((1 / 0)) $((99999999999 * 99999999999))") ==
        "$((A * 2)) $((1 / 0)) $((99999999999 * 99999999999))\n");
}

TEST_CASE("a file is written only by the branches that run") {
  const launch::ShellScript script = launch::read_shell(
      "cat > a.yml <<E\nx: 1\nE\nif false; then cat > a.yml <<E\ny: 2\nE\n"
      "else cat >> a.yml <<E\nz: 3\nE\nfi",
      {"a.sh", 1});
  CHECK(script.files.at("a.yml") == "x: 1\nz: 3\n");
}

TEST_CASE("loops within loops are refused before they take long") {
  std::string loops = "say";
  for (int depth = 0; depth < 6; ++depth)
    loops.insert(0, "for i in {1..999}; do ").append("; done");
  CHECK_THAT(refusal([&] { said(loops); }), Catch::Contains("longer than 1 MiB"));
}

}  // namespace epsim::testing
