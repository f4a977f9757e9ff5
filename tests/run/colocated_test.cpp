// What every pool can do, on a colocated one; and instances of other sizes than whole nodes.

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>

#include "core/random.hpp"
#include "run/small_fleet.hpp"

namespace epsim::testing {
namespace {

const std::string chatter = traffic(10, "1000", "{mean: 200, cv: 0.5}");

/// Five instances of two GPUs: four on the first node, and one on the second.
SmallRun five_pairs(const std::string& failure) {
  return run_colocated({chatter, "colocated.gpus=2", "colocated.units=5", "failures.retries=1",
                        "failures.events=[" + failure + "]"});
}

/// The time that one request's KV of 8,000 tokens takes from a prefill to a decode instance.
double transfer_ms(const std::string& model, int prefill_gpus, int decode_gpus,
                   const std::string& engine = "fast") {
  const TempDir dir;
  const auto pool = [](const char* name, int gpus) {
    return fmt::format("{0}={{gpus: {1}, attention_tp: {1}, ep: 1, kv_block: 1}}", name, gpus);
  };
  return run_with_files(
      "one-node",
      {"model=" + model, "software=ideal", "colocated=none", pool("prefill", prefill_gpus),
       "prefill.token_budget=8192", pool("decode", decode_gpus), trace_of(dir, "0,8000,2\n")},
      {"--engine", engine})["stages_ms.transfer"];
}

}  // namespace

TEST_CASE("one node serves all of Azure's conversation trace") {
  const SmallRun run = run_with_files(
      "one-node", {"workload.trace=" + public_data("traces/azure2023_conv.csv").string()});
  CHECK(run["requests.completed"] == 19'366);  // the file's rows
  CHECK(run["gpus.peak"] == 8);
}

TEST_CASE("a sharded KV cache moves over all its GPUs' NICs and a latent one over one") {
  const std::string engine = GENERATE("fast", "messages");
  constexpr double nic_bytes_per_ms = 50e6;
  const double llama_bytes = 8000.0 * 80 * 2 * 8 * 128 * 2;  // layers, K and V, heads, size, BF16
  CHECK(transfer_ms("llama-3.3-70b", 8, 8, engine) ==
        Approx(llama_bytes / 8 / nic_bytes_per_ms).epsilon(0.005));
  CHECK(transfer_ms("llama-3.3-70b", 8, 2, engine) ==
        Approx(llama_bytes / 2 / nic_bytes_per_ms).epsilon(0.005));
  CHECK(transfer_ms("deepseek-r1", 8, 8, engine) ==
        Approx(8000.0 * 61 * 576 * 2 / nic_bytes_per_ms).epsilon(0.005));
}

TEST_CASE("KV moves by NVLink between instances that share a node") {
  const std::string engine = GENERATE("fast", "messages");
  CHECK(transfer_ms("llama-3.3-70b", 4, 4, engine) ==
        Approx(8000.0 * 80 * 2 * 8 * 128 * 2 / 4 / 450e6).epsilon(0.01));
}

TEST_CASE("instances that share a node are billed by the GPU-hour") {
  const int gpus = GENERATE(1, 2, 4);
  const SmallRun run = run_colocated(
      {traffic(2, "500", "50"), "colocated.gpus=" + std::to_string(gpus), "colocated.units=3"});
  CHECK(run["gpus.peak"] == 3 * gpus);
  CHECK(run["nodes.peak"] == 3 * gpus / 8.0);
  CHECK(run["money.cost"] == Approx(3 * gpus * 2.0 / 30));
  CHECK(run["throughput.tokens_per_s_per_gpu"] ==
        Approx(run["requests.completed"] * 550 / (3 * gpus * 120)));
}

TEST_CASE("a lost node takes all its instances down and a lost GPU only its own") {
  const SmallRun node = five_pairs("{kind: node_loss, pool: colocated, at: +1min}");
  CHECK(node["incidents.unit_losses"] == 4);
  CHECK(node["incidents.retries"] > 0);
  CHECK(node["requests.completed"] == node["requests.arrived"]);
  CHECK(five_pairs(
            "{kind: node_loss, pool: colocated, node: 1, at: +1min}")["incidents.unit_losses"] ==
        1);
  CHECK(five_pairs(
            "{kind: gpu_loss, pool: colocated, gpu: 5, at: +1min}")["incidents.unit_losses"] == 1);
}

TEST_CASE("a slow GPU slows only the instance that it is in") {
  const TempDir dir;
  // Round robin gives the two requests to the first two instances.
  const SmallRun run =
      run_colocated({trace_of(dir, "1,100,200\n1,100,200\n"), "colocated.gpus=2",
                     "colocated.units=2", "colocated.balancer=round_robin",
                     "failures.events=[{kind: slow_gpu, pool: colocated, gpu: 3, speed: 0.5}]"});
  const std::vector<double> decode = run.requests().at("decode_ms");
  // Its kernels take twice as long, and its all-reduces as long as before.
  CHECK(decode.at(1) / decode.at(0) > 1.5);
  CHECK(decode.at(1) / decode.at(0) < 2);
}

TEST_CASE("a colocated schedule bills exactly and a release loses no request") {
  const SmallRun run = run_colocated(
      {traffic(5, "1000", "6000"), "duration=4min", "colocated.gpus=4",
       "colocated.units={schedule: [{from: +0, units: 3}, {from: +1min, units: 1}]}"});
  // The one instance that is left falls behind, and is billed until it has finished.
  const double minutes = run["duration_s"] / 60;
  CHECK(run["gpus.mean"] == Approx(4 * (3 + (minutes - 1)) / minutes));
  CHECK(run["incidents.moves"] > 0);
  CHECK(run["requests.completed"] == run["requests.arrived"]);
  CHECK(run["tokens.output"] == 6000 * run["requests.arrived"]);
}

TEST_CASE("a colocated autoscaler follows the load up and down") {
  skip_if_sanitized("too long");
  const std::string policy = GENERATE("reactive", "forecast");
  const SmallRun run = run_colocated(
      {traffic(15, "4000", "{mean: 200, cv: 0.5}",
               "curve: [1, 1, 3, 3, 3, 1, 1, 1], curve_step: 4min"),
       "duration=30min",
       "colocated.units={autoscaler: {max: 20, cool_down: 2min, policy: " + policy + "}}"});
  const std::vector<double>& nodes = run.minutes.at("colocated_nodes");
  CAPTURE(nodes);
  CHECK(nodes[15] > nodes[1]);
  CHECK(nodes[15] <= 3 * nodes[1] + 1);
  CHECK(nodes[29] < nodes[15]);
  CHECK(run.minutes.at("met_slo")[15] == run.minutes.at("completed")[15]);
}

TEST_CASE("MTP yields its expected tokens a step on a colocated pool") {
  const SmallRun run = run_colocated({traffic(2, "500", "400"), "workload.concurrency=1",
                                      "colocated.mtp={draft_tokens: 2, acceptance: 0.5}"});
  CHECK(run["itl_ms.mean"] / run["tpot_ms.mean"] == Approx(1 + 0.5 + 0.25).epsilon(0.02));
}

TEST_CASE("EPLB evens out a colocated pool's whole experts and follows their drift") {
  const auto with = [](const std::string& change) {
    return run_colocated({traffic(0.1, "100", "2"), "duration=6h", "colocated.ep=8",
                          "colocated.attention_tp=1", "colocated.redundant_experts=8",
                          "experts.drift=12h", change});
  };
  const SmallRun live = with("fleet.rebalance=10min");
  const double stale = with("fleet.rebalance=never")["colocated.expert_imbalance"];
  CHECK(live["colocated.rebalances"] > 0);
  CHECK(live["colocated.expert_imbalance"] < stale);
  CHECK(stale < with("experts.eplb=false")["colocated.expert_imbalance"]);
}

TEST_CASE("a colocated pool reuses prefixes and more so with the cache-aware balancer") {
  const std::string talks = traffic(10, "1000", "20", "conversations: {turns: 6, turn_gap: 5s}");
  const SmallRun blind = run_colocated({talks, "colocated.units=4"});
  const SmallRun aware =
      run_colocated({talks, "colocated.units=4", "colocated.balancer=cache_aware"});
  const SmallRun off = run_colocated({talks, "colocated.units=4", "cache.enabled=false"});
  CHECK(aware["cache.gpu_hit_rate"] > blind["cache.gpu_hit_rate"]);
  CHECK(aware["cache.hit_rate"] <= aware["cache.ideal_hit_rate"]);
  CHECK(off["tokens.cache_hit"] == 0);
  CHECK(blind["stages_ms.prefill"] < off["stages_ms.prefill"]);
}

// The program checks its invariants itself and fails if one is broken; this adds the sums that can
// be seen from outside.
TEST_CASE("random layouts and policies in both modes end and add up") {
  const int seed = GENERATE(range(0, 40));
  Random random(seed, "scenario");
  const auto any = [&](const std::vector<std::string>& options) {
    return options[random.below(options.size())];
  };
  std::vector<std::string> overrides = {
      traffic(1 + random.below(20), any({"50", "{mean: 3000, cv: 2}", "{mean: 9000, cv: 1}"}),
              any({"1", "{mean: 30, cv: 2}", "{mean: 1500, cv: 1}"}),
              any({"arrival_cv: 3", "cache_hit: {share: 0.8}",
                   "conversations: {turns: 3, turn_gap: 10s}"})),
      "seed=" + std::to_string(seed),
      "slo.itl=" + any({"none", "100ms"}),
      "failures={node_mtbf: " + any({"none", "1min", "10min"}) + ", retries: " + any({"0", "2"}) +
          "}",
      "admission=" + any({"{}", "{max_queued: 100}", "{timeout: 8s}", "{max_wait: 5s}"}),
      "fleet={startup: " + any({"0", "20s"}) + ", drain: " + any({"0", "15s"}) +
          ", run_out: " + any({"0", "45s", "3min"}) + "}"};
  const bool is_colocated = seed % 4 != 0;
  const std::vector<std::string> pools = is_colocated
                                             ? std::vector<std::string>{"colocated"}
                                             : std::vector<std::string>{"prefill", "decode"};
  for (const std::string& pool : pools) {
    const auto set = [&](const std::string& key, const std::vector<std::string>& options) {
      overrides.push_back(fmt::format("{}.{}={}", pool, key, any(options)));
    };
    const std::string gpus = any({"4", "8", "16"});
    set("gpus", {gpus});
    set("attention_tp", {"2", "4", gpus});
    set("ep", {"1", "2", gpus});
    set("redundant_experts", {"0"});
    set("kv_block", {"1", "16", "256"});
    set("max_batch", {"8", "1000"});
    set("balancer", {"least_loaded", "round_robin", "cache_aware"});
    set("units",
        {"1", "3", "{autoscaler: {max: 4, cool_down: 1min, initial: 3, latency: 1s}}",
         "{schedule: [{from: +0, units: 3}, {from: +47s, units: 1}, {from: +52s, units: 2}]}"});
    if (pool != "decode") set("tokens_per_gpu", {"64", "256"});
    if (pool != "prefill") set("mtp.draft_tokens", {"0", "1", "3"});
    if (is_colocated)
      set("batching", {"running_first", "prefill_first",
                       "{policy: prefill_first, mixed: true, output_reserve: 0}"});
  }
  CAPTURE(overrides);
  const SmallRun run = is_colocated ? run_colocated(overrides, true) : run_small(overrides, true);

  check_totals_agree(run);
  CHECK(run["money.cost"] == Approx(2 * run["gpus.mean"] * run["duration_s"] / 3600));
  for (const double use : run.minutes.at("kv_use")) CHECK_FALSE(use > 1);
}

}  // namespace epsim::testing
