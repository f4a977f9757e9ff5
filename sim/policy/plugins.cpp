#include "policy/plugins.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>

#include "config/yaml.hpp"
#include "core/process.hpp"
#include "core/text.hpp"
#include "io/shell_word.hpp"
#include "policy/batch_policy.hpp"
#include "policy/checked_batch_policy.hpp"
#include "policy/policy_failure.hpp"
#include "policy/registrations.hpp"

namespace epsim {
namespace {

constexpr std::size_t max_plugin_bytes = 1 << 30;
constexpr const char* how_to_build =
    "build it from source that includes this program's <epsim/plugin.hpp>, with "
    "g++ -std=c++20 -shared -fPIC FILE.cpp -o FILE.so";

std::vector<Path>& plugin_files() {
  static std::vector<Path> files;
  return files;
}

/// Opening a library already runs its code, which with other headers could crash. So the stamp
/// that <epsim/plugin.hpp> leaves (cmake/PluginHeader.cmake) is looked for in the file's bytes.
void check_plugin_file(const Path& file, const Location& where) {
  std::error_code counts_as_absent;
  if (!std::filesystem::is_regular_file(file, counts_as_absent))
    throw InputError(where, "there is no such file", "give the path of a plug-in's .so file");
  const std::string bytes = read_file(file, max_plugin_bytes);
  Elf64_Ehdr header{};
  std::memcpy(&header, bytes.data(), std::min(sizeof header, bytes.size()));
  if (!bytes.starts_with(ELFMAG) || header.e_type != ET_DYN)
    throw InputError(where, "this is not a shared library", how_to_build);
  // The section headers come last. The loader would map what is missing, and die on touching it.
  if (header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize > bytes.size())
    throw InputError(where, "the file is cut short", "copy it or build it again");
  constexpr std::string_view stamp = EPSIM_PLUGIN_STAMP;
  const std::size_t start = bytes.find(stamp);
  if (start == std::string::npos)
    throw InputError(where, "this library is not a plug-in of epsim", how_to_build);
  const std::string_view version = bytes.c_str() + start + stamp.size();
  if (version == EPSIM_PLUGIN_VERSION) return;
  throw InputError(where,
                   fmt::format("it was built for version {} of the headers, and this is {}",
                               in_quotes(version), in_quotes(EPSIM_PLUGIN_VERSION)),
                   how_to_build);
}

/// It stays open, since its policies may be used until the program ends.
void open_library(const Path& file, const Location& where) {
  // No exception can leave dlopen, so one from the library's global variables ends up here.
  static Location opening;
  opening = where;
  const std::terminate_handler usual = std::set_terminate([] {
    std::string what = "its reason is unknown";
    try {
      if (std::current_exception()) std::rethrow_exception(std::current_exception());
    } catch (const std::exception& error) {
      what = error.what();
    } catch (...) {
      what = "it threw something that is no std::exception";
    }
    std::_Exit(exit_status_of([&] {
      throw InputError(opening, "it failed as it was loaded: " + what,
                       "mend the code that initialises its global variables");
    }));
  });
  const bool is_open = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr;
  std::set_terminate(usual);
  if (is_open) return;
  throw InputError(where, fmt::format("it cannot be loaded: {}", dlerror()),
                   "link all that it uses into it, and build it for this machine's C++ library");
}

void check_name(const Registration& policy, const Location& where) {
  const std::string& name = policy.name;
  const char* const remedy = "give its RegisteredPolicy another name";
  if (policy.was_taken) {
    throw InputError(where, fmt::format("there already is a {} {}", policy.kind, in_quotes(name)),
                     remedy);
  }
  if (name.empty() || name == "auto" ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw InputError(where, fmt::format("{} cannot name a {}", in_quotes(name), policy.kind),
                     std::string(remedy) + ", of small letters, digits and _, and not auto");
  }
}

/// A choice of a policy is stored as all of its settings, and read again wherever it is used.
void check_settings(const Registration& policy, const Location& where) {
  try {
    std::unique_ptr<Policy> made;
    Settings settings;
    const Node defaults = asking_policy(policy.kind, policy.name, [&] {
      (made = policy.make())->declare_settings(settings);
      return settings.show();
    });
    std::set<std::string> keys{"policy"};
    for (const Node& setting : defaults.children) {
      if (!keys.insert(setting.key).second)
        policy_failed(policy.kind, policy.name,
                      "cannot have another key " + in_quotes(setting.key));
    }
    settings.read(parse_yaml(to_yaml(defaults), {}), policy.name);
  } catch (const InputError& error) {
    throw InputError(where, "a default is refused: " + error.problem, "change it or its range");
  } catch (const std::exception& error) {
    throw InputError(where, error.what(), "mend its constructor or its declare_settings");
  }
}

}  // namespace

void load_plugin(const Path& file) {
  const Location where{"--plugin " + file.string()};
  check_plugin_file(file, where);
  const Path path = std::filesystem::canonical(file);
  const auto is_same = [&](const Path& other) { return std::filesystem::equivalent(path, other); };
  if (std::any_of(plugin_files().begin(), plugin_files().end(), is_same)) return;
  const std::size_t known = registrations().size();
  open_library(path, where);
  if (registrations().size() == known) {
    throw InputError(where, "it registers no policy",
                     "define one outside any function, as in const "
                     "epsim::RegisteredPolicy<epsim::InstanceBalancer, Mine> mine(\"mine\");");
  }
  for (const Registration& policy : std::span(registrations()).subspan(known)) {
    check_name(policy, where);
    check_settings(policy, where);
    if (policy.kind == std::string_view("batch policy"))
      policies_of<BatchPolicy>()[policy.name] = checked_batch_policy(policy.name, policy.make);
  }
  plugin_files().push_back(path);
}

const std::vector<Path>& loaded_plugins() { return plugin_files(); }

std::string plugin_flags() {
  std::string flags;
  for (const Path& file : plugin_files()) flags += " --plugin " + shell_word(file.native());
  return flags;
}

}  // namespace epsim
