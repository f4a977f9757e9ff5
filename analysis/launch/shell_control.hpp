#pragma once

// Which commands of a script run, as far as its own text decides that.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace epsim::launch {

/// A truth value that the text may leave open.
struct Verdict {
  enum class Is : std::uint8_t { no, unknown, yes };  // ordered, so that `and` is the lesser

  Is is = Is::yes;
  std::string depends_on;  // if it is unknown: the variable or the command that would decide it

  static Verdict of(bool truth) { return {truth ? Is::yes : Is::no}; }
  static Verdict open(std::string_view depends_on);
  bool is_false() const { return is == Is::no; }
  bool is_unknown() const { return is == Is::unknown; }
};

/// Whether a word still holds a variable or a command that could not be expanded.
inline bool is_unexpanded(std::string_view word) {
  return word.find_first_of("$`") != std::string_view::npos;
}

inline bool is_test(std::string_view word) {
  return word == "[" || word == "[[" || word == "test" || word == "true" || word == "false";
}

/// Follows `if`, `while`, `case`, groups, && and ||, as a reader tells it of them in order.
class ShellControl {
 public:
  /// Whether the command that is being read runs.
  Verdict runs() const;

  /// Takes the first word of a command, and returns whether it was a keyword.
  bool take_keyword(std::string_view word);
  /// Takes a whole command, and the sign that ended it, such as "&&".
  void take_command(std::span<const std::string> words, std::string_view ending);

  /// That of a `for`, or of a whole script.
  void open_body(const Verdict& runs);
  void open_case(const std::string& subject);
  bool awaits_patterns() const { return !blocks_.empty() && blocks_.back().awaits_patterns; }
  void take_patterns(const std::vector<std::string>& patterns);

  std::size_t depth() const { return blocks_.size(); }

 private:
  struct Block {
    Verdict outer;                       // whether the block as a whole runs
    Verdict branch;                      // whether its present branch would then
    Verdict taken = Verdict::of(false);  // whether an earlier branch was
    bool is_in_condition = false;
    bool is_until = false;
    bool awaits_patterns = false;
    std::optional<std::string> subject;  // of a `case`
  };

  Block& open();
  void enter_branch(const Verdict& condition);

  std::vector<Block> blocks_;
  Verdict status_;     // whether the commands so far succeeded
  std::string joint_;  // the && or || before the present command
};

}  // namespace epsim::launch
