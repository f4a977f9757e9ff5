#include "analysis/launch/processes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/launch/export.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim::launch {
namespace {

struct Program {
  const Engine* engine = nullptr;  // one of these two
  const RouterProgram* router = nullptr;
  std::size_t arguments = 0;  // where they begin
};

/// Where the words after `program` begin, if `words` have it.
std::optional<std::size_t> find_words(const std::vector<std::string>& words,
                                      const std::string& program) {
  const std::vector<std::string> parts = split(program, ' ');
  const auto found = std::search(words.begin(), words.end(), parts.begin(), parts.end(),
                                 [](const std::string& word, const std::string& part) {
                                   return word == part || word.ends_with("/" + part);
                                 });
  if (found == words.end()) return std::nullopt;
  return found - words.begin() + parts.size();
}

/// Whatever comes before the program only launches it, as do docker, srun, nohup and env.
std::optional<Program> find_program(const std::vector<std::string>& words) {
  std::vector<const RouterProgram*> routers = {&dynamo_frontend()};
  for (const Engine& engine : all_engines()) routers.push_back(&engine.router);
  for (const RouterProgram* router : routers) {
    for (const std::string& name : router->names) {
      if (const auto start = find_words(words, name)) return Program{nullptr, router, *start};
    }
  }
  for (const Engine& engine : all_engines()) {
    for (const std::string& name : engine.server_programs) {
      if (const auto start = find_words(words, name)) return Program{&engine, nullptr, *start};
    }
  }
  // This image starts the server by itself.
  const auto image = std::find_if(words.begin(), words.end(), [](const std::string& word) {
    return word.find("vllm/vllm-openai") != std::string::npos;
  });
  if (image == words.end() || std::next(image) == words.end()) return std::nullopt;
  return Program{&all_engines().front(), nullptr,
                 static_cast<std::size_t>(image - words.begin()) + 1};
}

/// Adds the variables among `words` that an engine or its libraries read.
void add_environment(std::span<const std::string> words, Facts& environment) {
  for (std::string_view word : words) {
    if (word.starts_with("--env=")) word.remove_prefix(6);
    const std::string_view name = assigned_name(word);
    for (const char* start :
         {"VLLM_", "SGLANG_", "SGL_", "TRTLLM_", "TLLM_", "NCCL_", "NVSHMEM_", "LMCACHE_"}) {
      if (name.starts_with(start)) environment[std::string(name)] = word.substr(name.size() + 1);
    }
  }
}

/// The pool under which the router lists the server's port, if only one has it.
std::string role_by_port(const Process& server, const Processes& all) {
  const std::string port = server.facts.contains("port") ? server.facts.at("port")
                                                         : std::to_string(all.engine->default_port);
  const auto lists_it = [&](const char* urls) {
    return all.router &&
           (fact(all.router->facts, urls) + " ").find(":" + port + " ") != std::string::npos;
  };
  const bool prefills = lists_it("prefill.urls");
  return prefills == lists_it("decode.urls") ? "" : prefills ? "prefill" : "decode";
}

std::string role_by_file(const Process& server) {
  const std::string name = lower_case(Path(fact(server.facts, "file")).filename().string());
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  if (has("prefill") || has("ctx") || has("context")) return "prefill";
  return has("decode") || has("gen") ? "decode" : "";
}

/// A connector that only stores KV, in the host's memory or beyond, joins no two pools.
bool has_handoff_connector(const Process& server) {
  const std::string connector = lower_case(fact(server.facts, "connector"));
  const auto has = [&](const char* part) { return connector.find(part) != std::string::npos; };
  return !connector.empty() && !has("lmcache") && !has("offload") && !has("stor");
}

/// vLLM's and TensorRT-LLM's servers need not know their role, which the router then gives them.
void assign_roles(Processes& all) {
  const auto is_stated = [&](const char* role) {
    return std::ranges::any_of(
        all.servers, [&](const Process& each) { return fact(each.facts, "role") == role; });
  };
  // Dynamo marks only its prefill workers.
  const bool others_decode = all.router && is_stated("prefill") && !is_stated("decode");
  for (Process& server : all.servers) {
    if (server.facts.contains("role")) continue;
    std::string role = role_by_port(server, all);
    if (role.empty() && others_decode) role = "decode";
    const bool hands_over = has_handoff_connector(server) && all.servers.size() > 1;
    if (role.empty() && hands_over) role = role_by_file(server);
    if (role.empty() && hands_over) {
      if (all.servers.size() > 2) {
        throw InputError(server.where, "nothing says whether this server prefills or decodes",
                         "add the router's command, and give the two pools different ports");
      }
      role = &server == all.servers.data() ? "prefill" : "decode";
      all.assumptions.push_back(fmt::format("the server on line {} is for {}, going by the order",
                                            server.where.line, role));
    }
    server.facts["role"] = role.empty() ? "colocated" : role;
  }
}

void take_model(Process& server) {
  std::vector<std::string>& loose = server.loose_words;
  if (!server.facts.contains("model") && !loose.empty()) {
    server.facts["model"] = loose.front();
    loose.erase(loose.begin());
  }
  if (!server.facts.contains("model"))
    throw InputError(server.where, "the command names no model", "put it before the flags");
}

[[noreturn]] void refuse_undecided(const Location& where, const std::string& what,
                                   const std::string& depends_on) {
  throw InputError(
      where,
      fmt::format(
          "{} depends on {}, which the script does not decide", what,
          in_quotes(undecided_name(depends_on).empty() ? depends_on : undecided_name(depends_on))),
      "set that on a line before, or keep only the branch that runs");
}

/// Refuses a variable that only an undecided branch sets, unless it has no bearing on speed.
void check_decided(const std::vector<Option>& options, const FlagTable& table,
                   const ShellScript& script, const Location& where) {
  for (const Option& option : options) {
    for (std::size_t index = 0; index < option.values.size(); ++index) {
      const auto open = script.undecided.find(undecided_name(option.values[index]));
      if (open == script.undecided.end()) continue;
      const std::vector<const Flag*> rows =
          option.name.empty() ? std::vector<const Flag*>{} : rows_named(table, option.name);
      const bool is_idle =
          index == 0 &&
          (rows.empty() ? option.name == open->first  // a variable that is not modelled
                        : rows.front()->fact == "port" ||
                              (rows.front()->fact.empty() && rows.front()->words.empty()));
      if (!is_idle) refuse_undecided(where, "the value of " + open->first, open->second);
    }
  }
}

}  // namespace

bool leads_instance(const Process& server) {
  return fact(server.facts, "headless") != "true" &&
         parse_number(fact(server.facts, "node_rank")).value_or(0) == 0;
}

void add_hints(Facts& hints, std::string_view comment, const std::string& origin) {
  if (!comment.starts_with(std::string(hint_mark) + "{")) return;
  for (const Node& hint :
       parse_yaml(std::string(comment.substr(hint_mark.size())), origin).children) {
    const bool joins_scripts =
        hint.key == "pools" && hints.contains(hint.key) && hints[hint.key] != hint.text;
    if (hint.key == "unreadable_pools" || joins_scripts) {
      throw InputError(
          {origin},
          fmt::format("this was exported for the pools {}, but --launch reads only one "
                      "colocated pool, or one prefill pool with its decode pool",
                      in_quotes((joins_scripts ? hints[hint.key] + ", " : "") + hint.text)),
          "use the scenario that it came from, or export such a part with --pool");
    }
    hints[hint.key] = hint.text;
  }
}

void add_processes(Processes& all, const ShellScript& script) {
  const std::size_t servers_before = all.servers.size();
  Facts exported;
  for (const auto& [words, where, runs] : script.commands) {
    const std::optional<Program> program = find_program(words);
    if (!program) {
      add_environment(words, exported);
      if (assigned_name(words.front()).empty() && !is_declaration(words.front()) &&
          words.front() != "cat" && !is_test(words.front()))
        all.other_commands.push_back(in_quotes(words.front()));
      continue;
    }
    if (runs.is_unknown()) refuse_undecided(where, "whether this command runs", runs.depends_on);
    const RouterProgram* const router = program->router;
    Facts environment = exported;
    add_environment(std::span(words).first(program->arguments), environment);
    const FlagTable& table = router != nullptr ? router->flags : program->engine->flags;
    std::vector<Option> options;
    for (const auto& [name, value] : environment) {
      if (router == nullptr) options.push_back({name, {value}});
    }
    for (Option& option :
         parse_options(std::span(words).subspan(program->arguments), table, script, where))
      options.push_back(std::move(option));
    check_option_count(all.options_read += options.size(), where);
    check_decided(options, table, script, where);
    Process process{read_flags(table, options, where), where};
    if (router != nullptr) {
      if (all.router) throw InputError(where, "this is a second router", "give one deployment");
      router->interpret(process.facts);
      all.default_balancer = router->default_balancer;
      all.router = std::move(process);
      continue;
    }
    const Engine& engine = *program->engine;
    if (all.engine != nullptr && all.engine != &engine)
      throw InputError(where, "the servers are of different engines", "give one deployment");
    all.engine = &engine;
    // It has no bearing on speed, but servers under different names are not one pool.
    for (const Option& option : options) {
      if (plain_name(option.name) == plain_name(engine.served_name_flag) && !option.values.empty())
        process.facts["served_name"] = option.values.front();
    }
    take_model(all.servers.emplace_back(std::move(process)));
  }
  if (all.servers.size() == servers_before) {
    for (const ShellCommand& command : script.commands) {
      // Such a variable may hold the whole command.
      const auto open = script.undecided.find(undecided_name(command.words.back()));
      if (open != script.undecided.end() && assigned_name(command.words.back()).empty())
        refuse_undecided(command.where, "the value of " + open->first, open->second);
    }
  } else if (script.has_functions) {
    all.assumptions.emplace_back(
        "the commands of a function count once, however often it is called; check each pool's "
        "`units`");
  }
}

void settle_processes(Processes& all, const std::string& origin) {
  if (all.servers.empty()) {
    throw InputError(
        {origin},
        "no command here starts a server" +
            (all.not_modelled.empty() ? "" : ", and there is " + all.not_modelled.front()),
        "give one with `vllm serve`, `sglang.launch_server` or `trtllm-serve`");
  }
  assign_roles(all);
}

}  // namespace epsim::launch
