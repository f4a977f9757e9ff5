// Export of a scenario that has `pools`.

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/launch/export.hpp"
#include "analysis/launch/import.hpp"
#include "config/yaml.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

using Catch::Contains;

constexpr const char* mixed_fleet = R"(
platform: h200
software: vllm
model: llama-3.3-70b
pools:
  chat: {gpus: 4, units: 2}
  paid: {gpu: b200, gpus: 2, weights: fp8, serves: {class: paid}}
  docs: {model: gpt-oss-120b, served_name: oss, gpus: 1, units: 3}
duration: 1min
workload:
  mix:
    - {name: free, synthetic: {rate: 1, input: 1000, output: 10}}
    - {name: paid, synthetic: {rate: 1, input: 1000, output: 10}}
    - {name: long, model: oss, synthetic: {rate: 1, input: 1000, output: 10}}
)";

struct FleetScript : launch::LaunchScript {
  FleetScript(const std::string& target, const std::vector<std::string>& overrides,
              const launch::ExportChoices& choices = {}) {
    Node keys = parse_yaml(mixed_fleet, "fleet.yaml");
    for (const std::string& each : overrides) apply_override(keys, each);
    static_cast<LaunchScript&>(*this) = launch::export_scenario(
        read_scenario(keys),
        *std::ranges::find(launch::all_engines(), target, &launch::Engine::name), choices);
  }

  std::string command(const std::string& pool, int skipped = 0) const {
    for (const launch::LaunchStep& step : steps) {
      if (step.pool == pool && skipped-- == 0) return step.command;
    }
    return "(none)";
  }
  std::string listed() const { return Json(not_expressed).dump(); }
};

std::string pool_in(const std::string& name, const std::string& role,
                    const std::string& more = "") {
  return "pools." + name + "={role: " + role + ", gpus: 4, attention_tp: 4, " + more + "}";
}

}  // namespace

TEST_CASE("each pool has its own checkpoint, name and port, and each model its router") {
  const FleetScript script("vllm", {});
  CHECK_THAT(script.command("chat"), Contains("serve meta-llama/Llama-3.3-70B-Instruct ") &&
                                         Contains("--port 8100") && Contains("name llama-3.3-70b"));
  CHECK_THAT(script.command("paid"), Contains("serve nvidia/Llama-3.3-70B-Instruct-FP8") &&
                                         Contains("--port 8200") && Contains("name llama-3.3-70b"));
  CHECK_THAT(script.command("docs"), Contains("serve openai/gpt-oss-120b") &&
                                         Contains("--port 8300") && Contains("name oss"));
  CHECK_THAT(script.command("router"),
             Contains("urls http://chat-0:8100 http://chat-1:8100 http://paid-0:8200 \\") &&
                 Contains("--port 8000"));
  CHECK_THAT(script.command("router", 1), Contains("http://docs-2:8300") && !Contains("chat") &&
                                              Contains("--port 8002") &&
                                              Contains("--prometheus-port 29002"));
  const Json last = script.json()["commands"].back();
  CHECK((last["role"] == "router" && last["model"] == "oss" && last["port"] == 8002));
  CHECK(script.not_expressed ==
        std::vector<std::string>{
            "pools.paid.serves: no command routes by class, so this pool takes any request for "
            "'llama-3.3-70b', and those meant for it also go to chat",
            "pools: each model has its own address, and no command chooses one by a request's "
            "model"});
}

TEST_CASE("what the commands cannot do with several pools is listed") {
  const auto [overrides, words] = GENERATE(table<std::vector<std::string>, std::string>(
      {{{"pools.paid.serves.min_input=5"}, "no command routes by class and prompt length"},
       {{"fleet.inventory={h200: 16, b200: 8}"}, "take 11 GPUs of 'h200' out of 16"},
       {{"fleet.inventory={h200: 8, b200: 8}"}, "take 11 GPUs of 'h200' where there are only 8"},
       {{"pools.docs.software=sglang"}, "pools.docs.software: the results hold for 'sglang"},
       {{"pools.docs.weights=int4"}, "name that with --model docs=CHECKPOINT"},
       {{"pools.docs.activations=fp8"}, "pools.docs.activations: "},
       {{"pools.paid.balancer=round_robin"},
        "pools.paid.balancer is round_robin, and the commands give least_loaded"},
       {{"pools.paid.balancer=round_robin", "pools.chat.balancer=round_robin"},
        "applies round_robin to all instances of chat, paid"},
       {{pool_in("p", "prefill"), pool_in("d", "decode")},
        "an address for each of [chat, paid] and [p, d]"},
       {{pool_in("p", "prefill", "decode_in: d"), pool_in("q", "prefill"), pool_in("d", "decode"),
         pool_in("e", "decode")},
        "pools.p.decode_in: the router also hands its requests to e"},
       {{pool_in("p", "prefill"), pool_in("d", "decode"),
         pool_in("e", "decode", "mtp: {draft_tokens: 2, eagle: {}}")},
        "pools.e.mtp: the servers of p are started with that of d"}}));
  CHECK_THAT(FleetScript("vllm", overrides).listed(), Contains(words));
}

TEST_CASE("pairs that hand no requests to each other have their own routers and files") {
  const FleetScript script("trtllm", {pool_in("p", "prefill", "decode_in: router"),
                                      pool_in("q", "prefill", "decode_in: e"),
                                      pool_in("e", "decode"), pool_in("router", "decode")});
  CHECK_THAT(script.command("router"), Contains("cat > trtllm-router.yaml"));
  CHECK_THAT(script.command("router", 1),
             Contains("cat > trtllm-p.router.yaml") && Contains("router-0:") && !Contains("e-0:"));
  CHECK_THAT(script.command("router", 2),
             Contains("cat > trtllm-q.router.yaml") && Contains("e-0:"));
  CHECK_THAT(script.listed(), !Contains("decode_in"));
  CHECK_THAT(refusal([] {
               FleetScript("vllm", {pool_in("p", "prefill", "kv_cache: fp8"),
                                    pool_in("d", "decode", "kv_cache: bf16")});
             }),
             Contains("hands it KV in fp8"));
}

TEST_CASE("a pool must accept only the longest request that is routed to it") {
  const auto chunks = [](const std::string& long_class) {
    const FleetScript script(
        "trtllm", {"software=trtllm", "workload.mix." + long_class + ".synthetic.input=50000"});
    std::string pools;
    for (const char* pool : {"chat", "paid", "docs"})
      pools += script.command(pool).find("enable_chunked_prefill") != std::string::npos ? pool : "";
    return pools;
  };
  CHECK(chunks("0") == "chat");
  CHECK(chunks("1") == "paid");
  CHECK(chunks("2") == "docs");
}

TEST_CASE("a checkpoint is given for a model or for a pool") {
  const FleetScript script("vllm", {}, {{"paid=/m/step=9", "Llama-3.3-70B=/m/a", "oss=/m/b"}});
  CHECK_THAT(script.command("chat"), Contains("serve /m/a "));
  CHECK_THAT(script.command("paid"), Contains("serve '/m/step=9' "));
  CHECK_THAT(script.command("docs"), Contains("serve /m/b "));
  CHECK_THAT(script.listed(), !Contains("same checkpoint"));
  CHECK_THAT(FleetScript("vllm", {}, {{"/m/a"}, {"chat", "paid"}}).listed(),
             Contains("in fp8, but loads the same checkpoint as chat"));
  const std::vector<std::pair<launch::ExportChoices, std::string>> refused = {
      {{{"/m/a"}}, "several models"},
      {{{"doc=/m/a"}}, "no model or pool 'doc'"},
      {{{"oss="}}, "not the name of a checkpoint"},
      {{{"oss=a", "oss=b"}}, "docs is given two"},
      {{{"oss=a"}, {"chat"}}, "for no pool that is exported"},
      {{{}, {"chap"}}, "no pool 'chap'"}};
  for (const auto& each : refused)
    CHECK_THAT(refusal([&] { FleetScript("vllm", {}, each.first); }), Contains(each.second));
}

TEST_CASE("some pools are exported alone, with the ports that they have among all") {
  const std::vector<std::string> on_amd = {"pools.paid.gpu=mi355x"};
  CHECK_THAT(refusal([&] { FleetScript("trtllm", on_amd); }), Contains("pools.paid.gpu"));
  CHECK_THAT(FleetScript("trtllm", on_amd, {{}, {"chat"}}).listed(),
             Contains("--pool leaves out paid"));
  const FleetScript script("vllm", {}, {{}, {"docs"}});
  CHECK(script.steps.size() == 2);
  CHECK(script.command("docs") == FleetScript("vllm", {}).command("docs"));
  CHECK(script.command("router") == FleetScript("vllm", {}).command("router", 1));
  CHECK(script.not_expressed.empty());
  const FleetScript half("vllm", {pool_in("p", "prefill"), pool_in("d", "decode")}, {{}, {"p"}});
  CHECK(half.steps.size() == 1);
  CHECK_THAT(half.listed(), Contains("pools.p has no router"));
}

TEST_CASE("a script of one pool or one pair is read back, and one of more is refused") {
  const std::string engine = GENERATE("vllm", "sglang", "trtllm");
  const auto script_of = [&](const std::vector<std::string>& pools) {
    return FleetScript(engine,
                       {pool_in("p", "prefill", "units: 2"), pool_in("d", "decode", "gpu: b200")},
                       {{}, pools})
        .text();
  };
  const auto read = [](const std::string& text) {
    return read_scenario(launch::import_commands(text, "fleet.sh").keys);
  };
  const Scenario docs = read(script_of({"docs"}));
  CHECK((docs.model.stem() == "gpt-oss-120b" && docs.pools.size() == 1));
  CHECK(docs.pools[0].units.fixed == 3);
  const Scenario pair = read(script_of({"p", "d"}));
  CHECK(pair.pools.at(0).units.fixed == 2);
  CHECK(pair.pools.at(1).gpu.value_or("").stem() == "b200");
  for (const std::string& text : {script_of({}), script_of({"chat", "paid"}), script_of({"p"}),
                                  script_of({"chat"}) + script_of({"paid"})})
    CHECK_THAT(refusal([&] { read(text); }), Contains("reads only one colocated pool"));
}

TEST_CASE("a shell takes a served name as text, and one that an engine cannot take is refused") {
  const std::string engine = GENERATE("vllm", "sglang", "trtllm");
  const auto script_for = [&](const std::string& name) {
    return FleetScript(engine, {"workload.mix.2.model=gpt-oss-120b",
                                "pools.docs.served_name=" + Json(name).dump()})
        .text();
  };
  const std::string name = "my 'oss' $(echo x) `echo y` \"z\"; *";
  const TempDir dir;
  const ProcessResult shell =
      run_program({"bash", "-ec",
                   "cd \"$0\"; for p in vllm vllm-router python3 trtllm-serve; do eval \"$p\"'() { "
                   "printf \"[%s]\" \"$@\"; }'; done\n" +
                       script_for(name),
                   dir.path()});
  CHECK(shell.status == 0);
  CHECK_THAT(shell.out, Contains("name][" + name + "]"));
  CHECK_THAT(refusal([&] { script_for("--oss"); }), Contains("for a flag"));
  CHECK((refusal([&] { script_for("oss:120b"); }) == "(accepted)") == (engine != "sglang"));
}

}  // namespace epsim::testing
