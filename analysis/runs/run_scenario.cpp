// From the settings of a benchmark run to a scenario. The row's engine options go under each pool's
// `software`, so that they still hold when `--set software=...` replaces the profile.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/runs/run_row.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "model/layout.hpp"

namespace epsim {
namespace {

/// What an engine's name for an expert backend stands for.
struct BackendName {
  const char* name;
  const char* kernels;     // the nearest library that has a fit
  const char* all_to_all;  // "deepep", "nvlink", or none
};

constexpr std::array<BackendName, 15> known_backends{{{"trtllm", "trtllm", ""},
                                                      {"flashinfer_trtllm", "trtllm", ""},
                                                      {"cutlass", "cutlass", ""},
                                                      {"flashinfer_cutlass", "cutlass", ""},
                                                      {"cutedsl", "trtllm", ""},
                                                      {"flashinfer_cutedsl", "trtllm", ""},
                                                      {"deepgemm", "deepgemm", ""},
                                                      {"deep_gemm", "deepgemm", ""},
                                                      {"triton", "triton", ""},
                                                      {"marlin", "marlin", ""},
                                                      {"deepep", "deepgemm", "deepep"},
                                                      {"wideep", "", "nvlink"},
                                                      {"flashinfer_nvlink_one_sided", "", "nvlink"},
                                                      {"flashinfer_nvlink_two_sided", "", "nvlink"},
                                                      {"deep_gemm_mega_moe", "", "nvlink"}}};

/// The chance of accepting a draft that gives `tokens` a step.
double acceptance_for(int drafts, double tokens) {
  MtpSettings mtp{drafts};
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 20; ++halving) {
    mtp.acceptance = (low + high) / 2;
    (mtp.tokens_per_step() < tokens ? low : high) = mtp.acceptance;
  }
  return std::round(mtp.acceptance * 1e4) / 1e4;
}

/// The engine's profile for the run's date: the oldest dated one that is not older than the run's
/// month, or else the current one.
std::string profile_of(const RunRow& row) {
  std::string chosen = row.text("engine");
  if (!row.has("date")) return chosen;
  const std::string month = row.text("date");
  const std::string prefix = lower_case(chosen) + "-";
  std::vector<std::string> names = builtin_names(software_folder);
  std::sort(names.begin(), names.end());
  for (const std::string& name : names) {
    if (name.starts_with(prefix) && name >= prefix + month) return name;
  }
  return chosen;
}

class ScenarioWriter {
 public:
  ScenarioWriter(const RunRow& row, const Model& model, const Software& engine,
                 const Node& overrides)
      : row_(row),
        model_(model),
        engine_(engine),
        overrides_(overrides),
        root_{.kind = Node::Kind::map, .where = row.where} {}

  Node write() {
    set("name",
        fmt::format("{} line {}", Path(row_.where.file).filename().string(), row_.where.line));
    copy("model", "model");
    copy("weights", "weights");
    copy("kv_cache", "kv_cache");
    copy("platform", "gpu");
    set("software", profile_of(row_));
    write_experts();
    write_client();
    if (row_.is_disaggregated()) {
      write_pool("prefill", "prefill_");
      write_pool("decode", "");
    } else {
      write_pool("colocated", "");
    }
    return root_;
  }

 private:
  void put(const std::string& key, Node value) {
    // A pool's own value would win over `--set software.KEY=VALUE`, which is meant for every pool.
    const std::size_t software = key.find(".software.");
    if (software == std::string::npos || overrides_.find(key.substr(software + 1)) == nullptr)
      set_value(root_, key, std::move(value));
  }

  template <class T>
  void set(const std::string& key, const T& value) {
    put(key, {.kind = std::is_arithmetic_v<T> ? Node::Kind::literal : Node::Kind::text,
              .text = fmt::format("{}", value),
              .where = row_.where,
              .base = Path(row_.where.file).parent_path()});
  }

  void set_list(const std::string& key, const std::vector<std::string>& items) {
    Node list{.kind = Node::Kind::list, .where = row_.where};
    for (const std::string& item : items)
      list.children.push_back({.kind = Node::Kind::text, .text = item, .where = row_.where});
    put(key, list);
  }

  void copy(const std::string& key, const std::string& column) {
    if (row_.has(column)) set(key, row_.text(column));
  }

  /// Leaves out the keys that can have no effect, since a run of the scenario would warn of them.
  void write_experts() {
    const auto is_overridden = [&](const char* key) { return overrides_.find(key) != nullptr; };
    if (model_.is_dense() && !is_overridden("model")) return;
    if (row_.number("ep") > 1 || row_.number("prefill_ep") > 1 || is_overridden("colocated") ||
        is_overridden("prefill") || is_overridden("decode"))
      set("experts.eplb", row_.has_option("eplb"));
    // Assumed: a benchmark's random tokens have no subject, and so favour no group of experts.
    set("experts.skew.groups", 0);
    // Fitted with the profiles: they do favour single experts more than text does.
    set("experts.skew.experts", 2.41);
  }

  void write_client() {
    constexpr double usual_rounds = 10;  // of requests for each client
    for (const std::string length : {"input", "output"}) {
      const double most = row_.number(length);
      const double least = std::max(1.0, std::floor(most * row_.number("range_ratio", 1)));
      set_list("workload.synthetic." + length + ".between",
               {fmt::format("{}", least), row_.text(length)});
    }
    set("workload.synthetic.requests", static_cast<std::int64_t>(row_.number(
                                           "requests", usual_rounds * row_.number("concurrency"))));
    copy("workload.concurrency", "concurrency");
    copy("workload.max_rate", "rate");
  }

  void write_pool(const std::string& pool, const std::string& prefix) {
    const auto column = [&](const char* name) { return prefix + name; };
    const std::string key = pool + ".";
    const bool has_dp = row_.number(column("dp_attention")) > 0;
    copy(key + "units", column("workers"));
    copy(key + "gpus", column("gpus"));
    set(key + "attention_tp", has_dp ? 1 : row_.number(column("gpus")));
    set(key + "ep", row_.number(column("ep"), 1));
    const int ep = std::max(1, static_cast<int>(row_.number(column("ep"))));
    if (row_.has_option("eplb") && pool != "prefill") {
      set(key + "redundant_experts", "auto");
    } else {
      set(key + "redundant_experts", fitting_redundancy(model_.experts.routed, ep, 0));
    }
    set(key + "eplb_policy", "auto");
    copy(key + (pool == "decode" ? "batch_limit" : "max_batch"), column("max_batch"));
    copy(key + "memory_fraction", column("memory_fraction"));
    if (pool != "decode")
      set(key + "token_budget",
          row_.has(column("token_budget")) ? row_.text(column("token_budget")) : "auto");
    if (pool == "prefill") {
      set(key + "tokens_per_gpu", "auto");
    } else {
      write_drafts(key);
    }
    const bool has_whole_experts = row_.number(column("ep"), 1) == row_.number(column("gpus"));
    write_exchange(key, row_.text(column("moe_backend")),
                   has_dp && has_whole_experts && row_.number(column("gpus")) > 1);
    write_engine_options(pool);
  }

  void write_drafts(const std::string& key) {
    const int drafts = static_cast<int>(row_.number("drafts"));
    if (drafts == 0) return;
    set(key + "mtp.draft_tokens", drafts);
    if (model_.mtp_layers == 0) set(key + "mtp.eagle.vocabulary", EagleHead{}.vocabulary);
    if (!row_.has("tokens_per_step")) return;
    const double tokens = row_.number("tokens_per_step");
    if (tokens < 1 || tokens > drafts + 1) {
      throw InputError(row_.where,
                       fmt::format("{} drafts cannot give {} tokens a step", drafts, tokens),
                       fmt::format("give a tokens_per_step from 1 to {}", drafts + 1));
    }
    set(key + "mtp.acceptance", acceptance_for(std::min(drafts, 100), tokens));
  }

  void write_exchange(const std::string& key, const std::string& backend, bool may_exchange) {
    std::vector<std::string> kernels;
    std::string library;
    for (const std::string& name : split(backend, '+')) {
      for (const BackendName& known : known_backends) {
        if (name != known.name) continue;
        if (*known.kernels != 0) kernels.emplace_back(known.kernels);
        if (*known.all_to_all != 0) library = known.all_to_all;
      }
    }
    if (!kernels.empty()) set_list(key + "software.first_moe_backends", kernels);
    // Only TensorRT-LLM picks an all-to-all by itself.
    if (!may_exchange || (library.empty() && !engine_.rules.nvlink_all_to_all))
      return set(key + "all_to_all", false);
    if (!library.empty()) {
      set(key + "all_to_all", true);
      set(key + "software.nvlink_all_to_all", library == "nvlink");
    }
    set(key + "overlap", row_.has_option("two_batch_overlap") ? "true"
                         : row_.has_option("single_batch_overlap") && key != "prefill."
                             ? "shared_expert"
                             : "false");
    if (lower_case(row_.text("weights")) != "nvfp4") return;
    set(key + "dispatch", "nvfp4");
    if (row_.has_option("low_precision_combine")) set(key + "combine", "fp8");
  }

  void write_engine_options(const std::string& pool) {
    const std::string key = pool + ".software.";
    copy(key + "graphs.max_batch", "cuda_graph_max");
    // vLLM has one limit for both kinds of graph.
    if (engine_.rules.graphs.max_tokens == engine_.rules.graphs.max_batch)
      copy(key + "graphs.max_tokens", "cuda_graph_max");
    if (row_.has_option("piecewise_graph")) set(key + "graphs.max_tokens", 1 << 24);
    copy(key + "front_end.stream_interval", "stream_interval");
    if (row_.has_option("allreduce_fusion")) set(key + "in_service.fused_all_reduce", true);
    if (row_.has_option("async_sched")) set(key + "host.overlaps", true);
    if (pool != "colocated") return;
    copy(key + "front_end.receive_interval", "recv_interval");
    // Assumed: the values that TensorRT-LLM's own recipes give these options.
    const std::string batching = key + "scheduler.batching.";
    if (row_.has_option("adp_balance")) {
      set(batching + "hold_steps", 60);
    } else if (row_.has_option("batch_wait")) {
      set(batching + "hold_steps", 20);
      set(batching + "hold_until", 0.9);
    }
  }

  const RunRow& row_;
  const Model& model_;
  const Software& engine_;
  const Node& overrides_;
  Node root_;
};

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  names.reserve(known_backends.size());
  for (const BackendName& backend : known_backends) names.emplace_back(backend.name);
  return names;
}

Node scenario_of(const RunRow& row, const Model& model, const Software& engine,
                 const Node& overrides) {
  return ScenarioWriter(row, model, engine, overrides).write();
}

}  // namespace epsim
