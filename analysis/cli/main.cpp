#include <fmt/format.h>
#include <sys/prctl.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>

#include "analysis/cli/command.hpp"
#include "core/builtin_table.hpp"
#include "core/process.hpp"
#include "core/text.hpp"
#include "io/output_file.hpp"
#include "policy/plugins.hpp"

namespace epsim {

std::vector<CommandEntry>& command_table() {
  static std::vector<CommandEntry> table;
  return table;
}

namespace {

void bind(CLI::App& app, const Argument& argument) {
  const std::vector<std::string> words = split(argument.usage, ' ');
  if (bool* const* flag = std::get_if<bool*>(&argument.target)) {
    app.add_flag(words[0], **flag, argument.help);
    return;
  }
  std::string value_name = words.size() > 1 ? words[1] : "";
  const bool takes_several = value_name.ends_with("...");
  if (takes_several) value_name.resize(value_name.size() - 3);  // CLI11 prints its own dots
  CLI::Option* option = nullptr;
  if (auto* const* required = std::get_if<std::string*>(&argument.target)) {
    option = app.add_option(words[0], **required, argument.help)->required();
  } else if (auto* const* repeated = std::get_if<std::vector<std::string>*>(&argument.target)) {
    option = app.add_option(words[0], **repeated, argument.help)
                 ->allow_extra_args(!words[0].starts_with("-") || takes_several);
  } else {
    auto* target = std::get<std::optional<std::string>*>(argument.target);
    option = app.add_option_function<std::string>(
        words[0], [target](const std::string& text) { *target = text; }, argument.help);
  }
  option->type_name(value_name);
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("epsim {}", program_version()));
    app_.footer("Start with `epsim init`, or `epsim run one-node`. Every command has --help.");
    app_.require_subcommand(1);
    std::vector<CommandEntry>& table = command_table();
    std::sort(table.begin(), table.end(),
              [](const auto& a, const auto& b) { return a.position < b.position; });
    for (const CommandEntry& entry : table) add(entry);
  }

  void run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
      return;
    } catch (const CLI::ParseError& error) {
      refuse(error);
    }
    for (const std::string& file : plugins_) load_plugin(file);
    Answer answer;
    with_outputs_together([&] { answer = chosen_->instance().run(); });
    fmt::print("{}", as_json_ ? answer.json : answer.text);
  }

 private:
  void add(const CommandEntry& entry) {
    const std::vector<std::string> words = split(entry.name, ' ');
    CLI::App* parent = &app_;
    if (words.size() > 1) {
      CLI::App*& group = groups_[words[0]];
      if (group == nullptr) group = app_.add_subcommand(words[0])->require_subcommand(1);
      const std::string& listed = group->get_description();
      group->description((listed.empty() ? "Has the commands " : listed + ", ") + words[1]);
      parent = group;
    }
    CLI::App& command = *parent->add_subcommand(words.back(), entry.summary);
    for (const Argument& argument : entry.instance().arguments()) bind(command, argument);
    bind(command, {"--plugin FILE.so", &plugins_, "Load policies of your own (repeatable)"});
    command.add_flag("--json", as_json_, "Print the answer as one JSON object");
    command.footer(fmt::format("Examples:\n  {}", fmt::join(entry.examples, "\n  ")));
    command.callback([this, &entry] { chosen_ = &entry; });
  }

  [[noreturn]] void refuse(const CLI::ParseError& error) {
    CLI::App* reached = &app_;
    std::string typed = "epsim";
    while (!reached->get_subcommands().empty()) {
      reached = reached->get_subcommands().front();
      typed += " " + reached->get_name();
    }
    std::vector<std::string> known;
    for (const CLI::App* command : reached->get_subcommands({}))
      known.push_back(command->get_name());
    const std::vector<std::string> extra = reached->remaining();
    if (!extra.empty() && extra[0].starts_with("--")) {
      for (const CLI::Option* option : reached->get_options()) {
        if (option->nonpositional()) known.push_back(option->get_name());
      }
    }
    if (extra.empty() || known.empty())
      throw InputError({}, error.what(), fmt::format("see `{} --help`", typed));
    throw InputError({}, fmt::format("`{}` does not know {}", typed, in_quotes(extra[0])),
                     suggest(extra[0], known));
  }

  CLI::App app_{"Simulates LLM inference clusters: GPUs needed, latency, cost and margin.",
                "epsim"};
  std::map<std::string, CLI::App*> groups_;
  const CommandEntry* chosen_ = nullptr;
  std::vector<std::string> plugins_;
  bool as_json_ = false;
};

/// Ends the program when the process in EPSIM_PARENT dies. The Python package sets that, because a
/// notebook kernel that is killed has no chance to stop the program itself.
void end_with_parent() {
  const char* const text = std::getenv("EPSIM_PARENT");
  if (text == nullptr) return;
  const auto parent = static_cast<pid_t>(std::strtol(text, nullptr, 10));
  unsetenv("EPSIM_PARENT");  // Slurm's tasks would inherit it
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const bool is_gone_already = parent > 0 && kill(parent, 0) != 0 && errno == ESRCH;
  if (is_gone_already) std::raise(SIGTERM);
}

}  // namespace
}  // namespace epsim

int main(int argc, char** argv) {
  epsim::PartialFile::clean_up_on_signals();
  epsim::end_with_parent();
  const int status = epsim::exit_status_of([&] { epsim::CommandLine().run(argc, argv); });
#ifndef EPSIM_SANITIZE  // which looks for leaks at a normal exit
  std::fflush(nullptr);
  std::quick_exit(status);  // or SimGrid would take its platform apart, link by link
#else
  return status;
#endif
}
