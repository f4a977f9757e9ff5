// Export and then import must give back the deployment, for fleets drawn from fixed seeds.

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/launch/export.hpp"
#include "analysis/launch/import.hpp"
#include "config/yaml.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "scenario/deployment.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

/// A fleet with only such settings as the engine has flags for.
class DrawnFleet {
 public:
  DrawnFleet(std::string engine, bool is_colocated, int seed)
      : engine_(std::move(engine)), random_(seed, engine_) {
    const std::string model =
        one_of({"deepseek-r1", "deepseek-v3", "qwen3-235b", "gpt-oss-120b", "llama-3.3-70b"});
    is_dense_ = model == "llama-3.3-70b";
    has_mtp_ = model.starts_with("deepseek");
    set("model", model);
    set("platform", one_of({"h200", "b200", "gb200"}));
    set("software", engine_);
    is_nvfp4_ = chance(4);
    if (is_nvfp4_) set("weights", "nvfp4");
    // TensorRT-LLM cannot be told to leave a checkpoint's FP8 KV aside.
    set("kv_cache", one_of({engine_ == "trtllm" ? "auto" : "bf16", "fp8"}));
    set("cache.enabled", one_of({"true", "false"}));
    balances_ = chance(2);
    set("experts.eplb", balances_);
    if (is_colocated) draw_pool("colocated");
    if (!is_colocated) draw_pool("prefill");
    if (!is_colocated) draw_pool("decode");
  }

  Node keys{.kind = Node::Kind::map};

 private:
  bool chance(int one_in) { return random_.below(one_in) == 0; }
  std::string one_of(const std::vector<std::string>& words) {
    return words[random_.below(words.size())];
  }
  template <class T>
  void set(const std::string& key, const T& value) {
    apply_override(keys, fmt::format("{}={}", key, value));
  }
  void maybe(const std::string& key, const std::vector<std::string>& values) {
    if (chance(2)) set(key, one_of(values));
  }

  void draw_pool(const std::string& pool) {
    const std::string in = pool + ".";
    const int gpus = is_dense_ ? 2 << random_.below(3) : 8 << random_.below(3);
    const int ranks = is_dense_ ? 1 : chance(2) ? gpus : engine_ != "trtllm" && chance(2) ? 4 : 1;
    const int ep = is_dense_ || chance(4) ? 1 : engine_ != "vllm" && chance(4) ? 2 : gpus;
    const int units = 1 + static_cast<int>(random_.below(3));
    set(in + "gpus", gpus);
    set(in + "attention_tp", gpus / ranks);
    set(in + "ep", ep);
    set(in + "units", units);
    if (engine_ == "trtllm") {
      if (pool != "colocated") maybe(in + "balancer", {"round_robin", "cache_aware"});
    } else if (pool != "colocated") {
      maybe(in + "balancer", {"round_robin", "random", "power_of_two"});
    } else if (units > 1) {
      maybe(in + "balancer", {"round_robin", "sglang_cache_aware"});
    }
    set(in + "redundant_experts", ep > 1 && balances_ && chance(2) ? "auto" : "0");
    set(in + "eplb_policy", engine_ == "sglang" && balances_ && chance(2) ? "global" : "auto");
    draw_exchange(in, ep == gpus && ranks > 1);
    if (pool != "decode") maybe(in + "token_budget", {"4096", "32768"});
    maybe(in + (pool == "decode" ? "batch_limit" : "max_batch"), {"64", "256", "1024"});
    maybe(in + "memory_fraction", {"0.8", "0.93"});
    maybe(in + "max_model_len", {"4096", "20000"});
    maybe(in + "kv_block", {"64", "128"});
    if (pool != "prefill" && chance(2)) {
      set(in + "mtp.draft_tokens", 1 + random_.below(3));
      if (!has_mtp_ || chance(4)) set(in + "mtp.eagle", "{}");
    }
    maybe(in + "software.front_end.stream_interval", {"10", "30"});
    if (!is_dense_)
      maybe(in + "software.first_moe_backends", {"[triton]", "[trtllm]", "[deepgemm]"});
    if (pool != "prefill") maybe(in + "software.host.overlaps", {"false"});
    if (engine_ != "vllm") maybe(in + "software.graphs.max_batch", {"0", "96"});
    if (engine_ == "sglang") maybe(in + "software.graphs.max_tokens", {"0", "512"});
    if (pool == "colocated") draw_batching();
  }

  void draw_exchange(const std::string& in, bool may_exchange) {
    const bool exchanges = may_exchange && (engine_ == "trtllm" || chance(2));
    set(in + "all_to_all", exchanges);
    if (!exchanges) return;
    // vLLM has microbatches beside prompts only without graphs.
    const bool has_none = engine_ == "trtllm" || (engine_ == "vllm" && in == "colocated.");
    set(in + "overlap", has_none || chance(2)                          ? "false"
                        : engine_ == "sglang" && has_mtp_ && chance(2) ? "shared_expert"
                                                                       : "true");
    if (is_nvfp4_) set(in + "dispatch", "nvfp4");
    if (engine_ == "trtllm") maybe(in + "combine", {"fp8"});
  }

  void draw_batching() {
    const std::string key = "colocated.batching";
    if (engine_ == "sglang") return maybe(key, {"{policy: prefill_first, mixed: true}"});
    if (engine_ == "vllm") return maybe(key, {"{policy: running_first, chunked: false}"});
    maybe(key, {"running_first", "{policy: running_first, preempts: false, hold_steps: 60}",
                "{policy: running_first, hold_steps: 20, hold_until: 0.9}"});
  }

  std::string engine_;
  Random random_;
  bool is_dense_ = false;
  bool has_mtp_ = false;
  bool is_nvfp4_ = false;
  bool balances_ = false;
};

/// All that a run would be given of a pool, but for its model and its software.
std::string deployed(const Scenario& scenario, const PoolDesign& design) {
  const PoolSettings& pool = scenario.pool(design.role);
  const Layout& layout = design.layout;
  const RankLimits& limits = design.limits;
  const bool balances = layout.ep > 1 && scenario.experts.eplb;
  PolicyChoice batching = pool.batching_on(design.software);
  if (batching.settings.empty()) batching.settings = "{}";
  return fmt::format(
      "{} x {} on {} {}; exchange {} {} {} {} {}; experts {} {} {}; limits {} {} {} {} {}; kv {} "
      "{} "
      "{}; drafts {} {}; {} {}",
      pool.units.fixed, parallelism_text(layout), layout.gpus, design.gpu.name, layout.all_to_all,
      layout.nvlink_all_to_all, static_cast<int>(layout.overlap), format_of(layout.dispatch).name,
      format_of(layout.combine).name, balances, layout.redundant_experts,
      balances && layout.domains > 1 ? static_cast<int>(layout.eplb_policy) : -1,
      limits.token_budget, limits.max_batch, limits.kv_block, limits.max_model_len,
      limits.memory_fraction, format_of(layout.kv).name, design.memory.kv_tokens_per_rank,
      scenario.cache.enabled, layout.mtp.draft_tokens, layout.mtp.eagle.has_value(),
      pool.balancer.name, to_yaml(batching_value().show(batching)));
}

bool can_be_built(const Scenario& scenario) {
  return refusal([&] {
           for (const PoolSettings& pool : scenario.pools) design_pool(scenario, pool.role);
         }) == "(accepted)";
}

}  // namespace

TEST_CASE("splits and the options for long prompts come back from their flags") {
  const auto [engine, fleet] = GENERATE(table<std::string, std::string>({
      {"vllm", "colocated: {gpus: 32, pp: 4, pp_layers: [16, 16, 15, 14], dcp: 8}"},
      {"vllm",
       "colocated: {gpus: 8, cp: 2, ep: 8, batching: {policy: running_first, "
       "long_prefill_threshold: 2048}}"},
      {"sglang",
       "colocated: {gpus: 16, pp: 2, batching: {policy: prefill_first, dynamic_chunks: 0.65, "
       "decode_interval: 8}}"},
      {"sglang",
       "model: glm-5\nprefill: {gpus: 16, pp: 2, cp: 8, ep: 8}\ndecode: {gpus: 8, attention_tp: 8, "
       "ep: 8, dcp: 4}"},
      {"trtllm",
       "prefill: {gpus: 16, pp: 2, attention_tp: 8, ep: 8}\ndecode: {gpus: 8, attention_tp: 8, ep: "
       "8, dcp: 8}"},
  }));
  const Scenario given = read_scenario(
      parse_yaml(fmt::format("platform: b200\nsoftware: {}\n{}", engine, fleet), "s.yaml"));
  const launch::LaunchScript script = launch::export_scenario(
      given, *std::ranges::find(launch::all_engines(), engine, &launch::Engine::name));
  CAPTURE(script.text());
  const launch::ImportedFleet imported = launch::import_commands(script.text(), "launch.sh");
  CHECK(imported.not_modelled.empty());
  const Scenario back = read_scenario(parse_yaml(imported.yaml({}), "back.yaml"));
  for (const PoolSettings& pool : given.pools) {
    CHECK(deployed(back, design_pool(back, pool.role)) ==
          deployed(given, design_pool(given, pool.role)));
    CHECK(back.pool(pool.role).pp_layers == pool.pp_layers);
  }
}

TEST_CASE("export and then import give back the same deployment") {
  skip_if_sanitized("too long");
  const launch::Engine& engine = launch::all_engines()[GENERATE(0, 1, 2)];
  const bool is_colocated = GENERATE(true, false);
  const bool on_kubernetes = GENERATE(false, true);
  if (on_kubernetes && engine.name == "trtllm") return;  // most of its fleets need MPI
  int built = 0;
  for (int seed = is_colocated ? 0 : 100; seed % 100 < 20; ++seed) {
    const Scenario given = read_scenario(DrawnFleet(engine.name, is_colocated, seed).keys);
    if (!can_be_built(given)) continue;
    ++built;
    const launch::LaunchScript script =
        launch::export_scenario(given, engine, {.on_kubernetes = on_kubernetes});
    CAPTURE(seed, script.text());
    CHECK_THAT(script.json()["not_expressed"].dump(), !Catch::Contains("the commands give"));
    const launch::ImportedFleet fleet = launch::import_commands(script.text(), "launch.sh");
    CAPTURE(fleet.not_modelled);
    CHECK(fleet.not_modelled.empty());
    const Scenario back = read_scenario(parse_yaml(fleet.yaml({}), "back.yaml"));
    REQUIRE(back.pools.size() == given.pools.size());
    for (const PoolSettings& pool : given.pools) {
      const PoolDesign before = design_pool(given, pool.role);
      const PoolDesign after = design_pool(back, pool.role);
      CHECK(deployed(back, after) == deployed(given, before));
      CHECK((after.software == before.software));
      CHECK(after.model.name == before.model.name);
      CHECK((after.model.formats == before.model.formats));
    }
  }
  CHECK(built >= 15);
}

TEST_CASE("the program's own export starts a scenario that runs as the first one does") {
  skip_if_sanitized("too long");
  const std::string engine = GENERATE("vllm", "sglang", "trtllm");
  const TempDir dir;
  std::vector<std::string> changes = {"--set", "software=" + engine, "--set", "colocated.units=2"};
  // The trace has prompts that it would otherwise reject.
  if (engine == "trtllm")
    changes.insert(changes.end(), {"--set", "colocated.software.scheduler.batching.chunked=true"});
  const auto with_changes = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), changes.begin(), changes.end());
    return arguments;
  };
  const ProcessResult exported = run_epsim(with_changes({"export", "one-node", "--for", engine}));
  const Path trace = source_path("workloads/samples/requests.csv");
  epsim_json({"init", "--launch", dir.write("launch.sh", exported.out), "--trace", trace, "--out",
              dir / "back.yaml"});
  const Json first = epsim_json(with_changes(
      {"run", "one-node", "--no-advice", "--set", "workload={trace: " + trace.string() + "}"}));
  const Json second = epsim_json({"run", dir / "back.yaml", "--no-advice"});
  CHECK(second["gpus"]["peak"] == 16);
  for (const char* field : {"ttft_ms", "tpot_ms", "colocated"})
    CHECK(second[field] == first[field]);
}

}  // namespace epsim::testing
