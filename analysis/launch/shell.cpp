#include "analysis/launch/shell.hpp"

#include <algorithm>
#include <utility>

#include "analysis/launch/shell_text.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

constexpr std::string_view undecided_mark = ":undecided}";

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> set) {
  return std::find(set.begin(), set.end(), word) != set.end();
}

/// If `words` pass a script to another shell, as `bash -c` does, the index of the word before that
/// script. Otherwise the number of words.
std::size_t nested_script_start(const std::vector<std::string>& words) {
  const auto is_script = [](const std::string& word) {
    return word.find(' ') != std::string::npos && !word.starts_with('{');
  };
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if (is_one_of(words[at], {"-c", "-lc", "-ec", "--wrap"}) && is_script(words[at + 1])) return at;
  }
  const bool sends_last_word = is_one_of(words.front(), {"ssh", "tmux"}) && words.size() > 2 &&
                               !words[words.size() - 2].starts_with("--");
  return sends_last_word && is_script(words.back()) ? words.size() - 2 : words.size();
}

class ShellReader {
 public:
  ShellReader(ShellWords text, const Verdict& runs, ShellMemory& memory, ShellScript& script)
      : text_(std::move(text)), memory_(memory), script_(script) {
    control_.open_body(runs);
  }

  void read() {
    while (!text_.is_at_end()) {
      if (text_.skip_gap()) continue;
      if (text_.next() == '#') {
        script_.comments.emplace_back(trimmed(text_.take_line().substr(1)));
      } else if (text_.next() == '\n') {
        end_command(text_.take(1));
        read_here_documents();
      } else if (control_.awaits_patterns()) {
        read_patterns();
      } else if (text_.next_is_among(";&|()<>") || text_.is_at_redirection()) {
        read_sign();
      } else {
        read_argument();
      }
    }
    end_command("");
  }

 private:
  struct HereDocument {
    std::string end;
    bool expands = false;
    Verdict runs;
    std::string file;
    bool appends = false;
  };

  /// A `for` that is being read, once for each of its values.
  struct Loop {
    std::string variable;
    std::vector<std::string> values;  // those still to come, the next one last
    ShellWords body;
    std::size_t depth = 0;  // of the control's blocks
  };

  void read_sign() {
    std::vector<std::string>& words = command_.words;
    const bool is_doubled = text_.next(1) == text_.next();
    if (!words.empty() && words.front() == "[[" && words.back() != "]]" && text_.next() != ';') {
      words.emplace_back(text_.take(is_doubled ? 2 : 1));
    } else if (text_.is_at_redirection()) {
      read_redirection();
    } else if (text_.next() == '<') {
      read_argument();  // a placeholder
    } else if (words.empty() && text_.next() == '(' && is_doubled) {
      command_.where = text_.here();
      const std::string value = text_.read_arithmetic();
      words.push_back(is_unexpanded(value) ? value : value == "0" ? "false" : "true");
    } else {
      script_.has_functions |= words.size() == 1 && text_.next() == '(' && text_.next(1) == ')';
      end_command(text_.take(is_doubled ? 2 : 1));
    }
  }

  void read_redirection() {
    std::string sign(text_.take(1));
    while (text_.next_is_among("<>&") || (text_.next() == '-' && sign.back() == '<'))
      sign += text_.take(1);
    while (text_.next_is_among(" \t")) text_.take(1);
    const bool is_quoted = text_.next_is_among("'\"\\");
    const std::string target = text_.read_word();
    if (sign == "<<" || sign == "<<-") documents_.push_back({target, !is_quoted, control_.runs()});
    if (sign != ">" && sign != ">>") return;
    output_ = target;
    appends_ = sign == ">>";
  }

  void read_argument() {
    std::vector<std::string>& words = command_.words;
    if (words.empty()) command_.where = text_.here();
    const bool has_quotes = text_.next_is_among("'\"");
    std::string word = text_.read_word();
    if (words.empty()) {
      if (word.starts_with('!') && word.size() > 1) word.erase(0, 1);  // as in a notebook
      if (word == "$" || read_keyword(word)) return;
    }
    const std::string name(assigned_name(word));
    if (!name.empty() && word.back() == '=' && text_.next() == '(')
      word += word_break + text_.read_array();
    const bool may_assign =
        words.empty() || is_declaration(words.front()) || !assigned_name(words.back()).empty();
    if (!name.empty() && may_assign) {
      const std::string earlier = word[name.size()] == '+' ? memory_.variables[name] : "";
      memory_.count(earlier.size(), command_.where);
      words.push_back(name + "=" + assign(name, earlier + word.substr(word.find('=') + 1)));
      return;
    }
    for (std::string& part : split(word, word_break)) {
      if (!part.empty() || (has_quotes && word.empty())) words.push_back(std::move(part));
    }
  }

  /// What stands in place of a value that only an undecided branch gives `name`.
  std::string undecided(const std::string& name, const Verdict& runs) {
    script_.undecided.try_emplace(name, runs.depends_on);
    return "${" + name + std::string(undecided_mark);
  }

  std::string assign(const std::string& name, const std::string& value) {
    const Verdict runs = control_.runs();
    if (runs.is_false()) return "";
    return memory_.variables[name] = runs.is_unknown() ? undecided(name, runs) : value;
  }

  std::string next_word() {
    while (text_.skip_gap()) continue;
    return text_.read_word();
  }

  bool read_keyword(const std::string& word) {
    const bool is_in_loop = !loops_.empty();
    if (word == "for") {
      read_loop();
    } else if (word == "case") {
      control_.open_case(next_word());
      next_word();  // in
    } else if (word == "function") {
      script_.has_functions = !next_word().empty();
    } else if (word == "break" && is_in_loop) {
      if (control_.runs().is == Verdict::Is::yes) loops_.back().values.clear();
      return false;  // it is a command too
    } else if (word == "done" && is_in_loop && loops_.back().depth == control_.depth()) {
      next_round();
    } else {
      return control_.take_keyword(word);
    }
    return true;
  }

  void read_loop() {
    const std::string variable = next_word();
    std::vector<std::string> values;
    Verdict runs;
    if (text_.next() == '(') {
      runs = Verdict::open(text_.read_arithmetic());
    } else if (next_word() != "in") {
      runs = Verdict::open("$@");
    }
    while (!runs.is_unknown() && !text_.next_is_among("\n#;&|()<>")) {
      if (text_.skip_gap()) continue;
      for (const std::string& word : split(text_.read_word(), word_break)) {
        for (const std::string& value :
             counted_range(word, max_loop_rounds).value_or(std::vector{word})) {
          if (!value.empty()) values.push_back(value);
        }
        if (word.find_first_of("$`*{") != word.npos && !counted_range(word, 0))
          runs = Verdict::open(word);
        if (values.size() > max_loop_rounds) runs = Verdict::open("a very long loop");
      }
    }
    memory_.count(values.size(), text_.here());
    control_.open_body(runs.is_unknown() ? runs : Verdict::of(!values.empty()));
    if (control_.runs().is != Verdict::Is::yes) values = {""};
    std::reverse(values.begin(), values.end());
    loops_.push_back({variable, std::move(values), text_, control_.depth()});
    next_round();
  }

  void next_round() {
    Loop& loop = loops_.back();
    if (loop.values.empty()) {
      loops_.pop_back();
      control_.take_keyword("done");
      return;
    }
    memory_.count(text_.position() - loop.body.position(), text_.here());
    control_.take_keyword("do");
    if (!loop.variable.empty()) assign(loop.variable, loop.values.back());
    loop.values.pop_back();
    text_ = loop.body;
  }

  void read_patterns() {
    std::vector<std::string> patterns;
    while (!text_.next_is_among(")\n")) {
      patterns.push_back(next_word());
      if (patterns.front() == "esac") {
        control_.take_keyword("esac");
        return;
      }
      if (patterns.back().empty() && !text_.next_is_among(")\n")) text_.take(1);
    }
    std::erase(patterns, "");
    text_.take(1);
    control_.take_patterns(patterns);
  }

  void end_command(std::string_view ending) {
    ShellCommand command = std::exchange(command_, {});
    std::vector<std::string>& words = command.words;
    if (std::find(words.begin(), words.end(), "tee") != words.end()) {
      output_ = words.back();
      appends_ = std::find(words.begin(), words.end(), "-a") != words.end();
    }
    if (!documents_.empty() && documents_.back().file.empty()) {
      documents_.back().file = output_;
      documents_.back().appends = appends_;
    }
    output_.clear();
    command.runs = control_.runs();
    control_.take_command(words, ending);
    if (words.empty() || command.runs.is_false()) return;
    std::vector<ShellCommand>& commands = script_.commands;
    if (words.front().starts_with('-') && !commands.empty()) {  // its backslash was lost
      commands.back().words.insert(commands.back().words.end(), words.begin(), words.end());
      return;
    }
    const std::size_t start = nested_script_start(words);
    const std::string nested = start < words.size() ? words[start + 1] : "";
    words.resize(start);
    if (!words.empty()) commands.push_back(command);
    if (nested.empty()) return;
    if (text_.depth() == max_shell_depth)
      throw InputError(command.where, "shells are nested too deeply", "give the innermost command");
    ShellReader({nested, command.where, memory_, text_.depth() + 1}, command.runs, memory_, script_)
        .read();
  }

  void read_here_documents() {
    for (const HereDocument& document : std::exchange(documents_, {})) {
      const std::string text = text_.read_document(document.end, document.expands);
      if (document.runs.is_false()) continue;
      const std::string name = Path(document.file).filename();
      std::string& file = script_.files[name];
      if (!document.appends) file.clear();
      if (document.runs.is_unknown()) {
        file = "contents: " + shell_word(undecided(name, document.runs)) + "\n";
      } else {
        file += text;
      }
    }
  }

  ShellWords text_;
  ShellMemory& memory_;
  ShellScript& script_;
  ShellControl control_;
  std::vector<Loop> loops_;
  ShellCommand command_;
  std::string output_;
  bool appends_ = false;
  std::vector<HereDocument> documents_;
};

}  // namespace

ShellScript read_shell(std::string text, const Location& start, const ShellVariables& environment) {
  ShellMemory().count(text.size(), {start.file});
  std::erase(text, word_break);
  mend_paste(text);
  ShellMemory memory{environment};
  ShellScript script;
  ShellReader({text, start, memory, 0}, {}, memory, script).read();
  return script;
}

std::string undecided_name(std::string_view word) {
  const std::size_t end = word.find(undecided_mark);
  const std::size_t start = word.rfind("${", end);
  if (end == word.npos || start == word.npos) return "";
  return std::string(word.substr(start + 2, end - start - 2));
}

std::string_view assigned_name(std::string_view word) {
  const std::size_t size =
      std::find_if_not(word.begin(), word.end(), is_name_letter) - word.begin();
  const std::string_view rest = word.substr(size);
  return rest.starts_with('=') || rest.starts_with("+=") ? word.substr(0, size)
                                                         : std::string_view();
}

bool is_declaration(std::string_view word) {
  return is_one_of(word, {"export", "local", "readonly", "declare"});
}

}  // namespace epsim::launch
