#include "analysis/launch/shell_control.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/launch/shell_arithmetic.hpp"

namespace epsim::launch {
namespace {

using TestWords = std::span<const std::string>;

Verdict both(const Verdict& a, const Verdict& b) { return b.is < a.is ? b : a; }
Verdict either(const Verdict& a, const Verdict& b) { return b.is > a.is ? b : a; }
Verdict opposite(const Verdict& a) { return a.is_unknown() ? a : Verdict::of(a.is_false()); }

constexpr std::size_t longest_word = 256;  // bounds what each block copies, and each match takes

Verdict matches(const std::string& text, const std::string& pattern) {
  for (const std::string_view word : {std::string_view(text), std::string_view(pattern)}) {
    if ((is_unexpanded(word) || word.size() > longest_word) && pattern != "*")
      return Verdict::open(word);
  }
  return Verdict::of(fnmatch(pattern.c_str(), text.c_str(), 0) == 0);
}

Verdict comparison(const std::string& left, const std::string& sign, const std::string& right,
                   bool takes_patterns) {
  if (sign == "=" || sign == "==" || sign == "!=") {
    const Verdict same = takes_patterns ? matches(left, right) : Verdict::of(left == right);
    return sign == "!=" ? opposite(same) : same;
  }
  static const std::map<std::string, std::string> signs = {
      {"-eq", "=="}, {"-ne", "!="}, {"-lt", "<"}, {"-le", "<="}, {"-gt", ">"}, {"-ge", ">="}};
  const std::optional<std::int64_t> value =
      signs.contains(sign) ? shell_arithmetic(left + signs.at(sign) + right, {}) : std::nullopt;
  return value ? Verdict::of(*value != 0) : Verdict::open(left + " " + sign + " " + right);
}

/// A test without `and` or `or`. Those of files are unknown, since they are of another machine.
Verdict simple_test(TestWords words, bool takes_patterns) {
  const bool is_negated = words.size() > 1 && words.front() == "!";
  if (is_negated) words = words.subspan(1);
  const auto open = std::find_if(words.begin(), words.end(), is_unexpanded);
  if (open != words.end()) return Verdict::open(*open);
  Verdict verdict = Verdict::of(!words.empty() && !words.back().empty());
  if (words.size() == 3) {
    verdict = comparison(words[0], words[1], words[2], takes_patterns);
  } else if (!words.empty() && words.size() < 3 && words.front() == "-z") {
    verdict = Verdict::of(words.size() == 1 || words.back().empty());
  } else if (words.size() > 3 || (words.size() == 2 && words.front() != "-n")) {
    verdict = Verdict::open(words[0] + " " + words[1]);
  }
  return is_negated ? opposite(verdict) : verdict;
}

/// What stands between the brackets of [ ] or [[ ]].
Verdict whole_test(TestWords words, bool takes_patterns) {
  Verdict any = Verdict::of(false);
  Verdict all;
  while (true) {
    const auto joint = std::find_if(words.begin(), words.end(), [](const std::string& word) {
      return word == "&&" || word == "-a" || word == "||" || word == "-o";
    });
    all = both(all, simple_test({words.begin(), joint}, takes_patterns));
    if (joint == words.end()) return either(any, all);
    if (*joint == "||" || *joint == "-o") any = either(any, std::exchange(all, {}));
    words = {joint + 1, words.end()};
  }
}

/// Any command but a test is taken to succeed, unless a condition asks whether it does.
Verdict success_of(TestWords words, bool is_in_condition) {
  const bool is_negated = words.size() > 1 && words.front() == "!";
  if (is_negated) words = words.subspan(1);
  const std::string& name = words.front();
  Verdict verdict;
  if ((name == "[" || name == "[[") && words.size() > 1) {
    verdict = whole_test(words.subspan(1, words.size() - 2), name == "[[");
  } else if (name == "test") {
    verdict = whole_test(words.subspan(1), false);
  } else if (name == "true" || name == ":" || name == "false") {
    verdict = Verdict::of(name != "false");
  } else if (is_in_condition || (words.size() == 1 && name.starts_with('$'))) {
    verdict = Verdict::open(name);
  }
  return is_negated ? opposite(verdict) : verdict;
}

}  // namespace

Verdict Verdict::open(std::string_view depends_on) {
  return {Is::unknown, std::string(depends_on.substr(0, longest_word))};
}

Verdict ShellControl::runs() const {
  const Verdict joined = joint_ == "&&" ? status_ : joint_ == "||" ? opposite(status_) : Verdict{};
  return blocks_.empty() ? joined : both(both(blocks_.back().outer, blocks_.back().branch), joined);
}

ShellControl::Block& ShellControl::open() {
  blocks_.push_back({.outer = runs()});
  joint_.clear();
  return blocks_.back();
}

void ShellControl::enter_branch(const Verdict& condition) {
  Block& block = blocks_.back();
  block.branch = both(opposite(block.taken), condition);
  block.taken = either(block.taken, condition);
  block.is_in_condition = false;
}

bool ShellControl::take_keyword(std::string_view word) {
  if (word == "if" || word == "while" || word == "until" || word == "{") {
    Block& block = open();
    block.is_in_condition = word != "{";
    block.is_until = word == "until";
    return true;
  }
  const bool closes = word == "fi" || word == "done" || word == "esac" || word == "}";
  if (!closes && word != "then" && word != "do" && word != "elif" && word != "else") return false;
  if (blocks_.size() <= 1) return true;  // only the script's own: a paste may begin within a block
  Block& block = blocks_.back();
  if (closes) {
    blocks_.pop_back();
  } else if (word == "else") {
    enter_branch({});
  } else if (word == "elif") {
    block.branch = opposite(block.taken);
    block.is_in_condition = true;
  } else if (block.is_in_condition) {
    enter_branch(block.is_until ? opposite(status_) : status_);
  }
  status_ = {};
  joint_.clear();
  return true;
}

void ShellControl::take_command(std::span<const std::string> words, std::string_view ending) {
  const bool is_joint = ending == "&&" || ending == "||";
  if (!words.empty()) {
    const Verdict own = success_of(words, !blocks_.empty() && blocks_.back().is_in_condition);
    status_ = joint_ == "&&" ? both(status_, own) : joint_ == "||" ? either(status_, own) : own;
  }
  // A line may end after &&.
  if (!words.empty() || is_joint) joint_ = is_joint ? ending : "";
  if (ending == ";;" && !blocks_.empty() && blocks_.back().subject)
    blocks_.back().awaits_patterns = true;
}

void ShellControl::open_body(const Verdict& runs) { open().branch = runs; }

void ShellControl::open_case(const std::string& subject) {
  Block& block = open();
  block.subject = subject.substr(0, longest_word + 1);
  block.awaits_patterns = true;
}

void ShellControl::take_patterns(const std::vector<std::string>& patterns) {
  Verdict any = Verdict::of(false);
  for (const std::string& pattern : patterns)
    any = either(any, matches(blocks_.back().subject.value_or(""), pattern));
  blocks_.back().awaits_patterns = false;
  enter_branch(any);
}

}  // namespace epsim::launch
