// From the settings of a benchmark run to a scenario. A pool's cells become the facts that a launch
// command would give. None counts as usual, so they still hold when `--set software=...` replaces
// the profile.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/launch/import.hpp"
#include "analysis/runs/run_row.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "model/layout.hpp"

namespace epsim {
namespace {

using launch::Facts;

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
    for (const Role role : all_roles) {
      if ((role != Role::colocated) == row_.is_disaggregated()) write_pool(role);
    }
    return root_;
  }

 private:
  template <class T>
  void set(const std::string& key, const T& value) {
    set_value(root_, key,
              {.kind = std::is_arithmetic_v<T> ? Node::Kind::literal : Node::Kind::text,
               .text = fmt::format("{}", value),
               .where = row_.where,
               .base = Path(row_.where.file).parent_path()});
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
    set("experts.skew.experts", random_prompt_skew);
  }

  void write_client() {
    constexpr double usual_rounds = 10;  // of requests for each client
    for (const std::string length : {"input", "output"}) {
      const double most = row_.number(length);
      const double least = std::max(1.0, std::floor(most * row_.number("range_ratio", 1)));
      Node range = parse_yaml(fmt::format("[{}, {}]", least, most), "");
      attribute_to(range, row_.where);
      set_value(root_, "workload.synthetic." + length + ".between", range);
    }
    set("workload.synthetic.requests", static_cast<std::int64_t>(row_.number(
                                           "requests", usual_rounds * row_.number("concurrency"))));
    copy("workload.concurrency", "concurrency");
    copy("workload.max_rate", "rate");
  }

  void write_pool(Role role) {
    for (launch::PoolKey& key : launch::pool_keys(role, facts_of(role), {}, engine_)) {
      // A pool's own value would win over `--set software.KEY=VALUE`, which is meant for every
      // pool.
      if (key.name.starts_with("software.") && overrides_.find(key.name) != nullptr) continue;
      attribute_to(key.value, row_.where);
      set_value(root_, fmt::format("{}.{}", role_name(role), key.name), key.value);
    }
  }

  void state(Facts& facts, const std::string& name, const std::string& column) const {
    if (row_.has(column)) facts[name] = row_.text(column);
  }

  Facts facts_of(Role role) const {
    const std::string prefix = role == Role::prefill ? "prefill_" : "";
    Facts facts{{"ep", "1"}, {"eplb_policy", "auto"}};
    state(facts, "units", prefix + "workers");
    for (const char* name : {"gpus", "ep", "max_batch", "memory_fraction"})
      state(facts, name, prefix + name);
    if (prefills(role)) state(facts, "token_budget", prefix + "token_budget");
    const bool has_dp = row_.number(prefix + "dp_attention") > 0;
    facts["attention_tp"] = has_dp ? "1" : facts["gpus"];
    const int ep = std::max(1, static_cast<int>(row_.number(prefix + "ep")));
    facts["redundant_experts"] =
        row_.has_option("eplb") && decodes(role)
            ? "auto"
            : std::to_string(fitting_redundancy(model_.experts.routed, ep, 0));
    add_drafts(facts);
    add_exchange(facts, role, row_.text(prefix + "moe_backend"),
                 has_dp && ep > 1 && facts["ep"] == facts["gpus"]);
    add_engine_options(facts, role);
    return facts;
  }

  void add_drafts(Facts& facts) const {
    const int drafts = static_cast<int>(row_.number("drafts"));
    facts["drafter"] = drafts == 0 ? "none" : model_.mtp_layers == 0 ? "eagle" : "mtp";
    state(facts, "mtp.draft_tokens", "drafts");
    if (drafts == 0 || !row_.has("tokens_per_step")) return;
    const double tokens = row_.number("tokens_per_step");
    if (tokens < 1 || tokens > drafts + 1) {
      throw InputError(row_.where,
                       fmt::format("{} drafts cannot give {} tokens a step", drafts, tokens),
                       fmt::format("give a tokens_per_step from 1 to {}", drafts + 1));
    }
    facts["mtp.acceptance"] = fmt::to_string(acceptance_for(std::min(drafts, 100), tokens));
  }

  void add_exchange(Facts& facts, Role role, const std::string& backend, bool may_exchange) const {
    std::vector<std::string> kernels;
    for (const std::string& name : split(backend, '+')) {
      for (const BackendName& known : known_backends) {
        if (name != known.name) continue;
        if (*known.kernels != 0) kernels.emplace_back(known.kernels);
        if (*known.all_to_all != 0) facts["exchange"] = known.all_to_all;
      }
    }
    if (!kernels.empty()) facts["kernels"] = fmt::to_string(fmt::join(kernels, "+"));
    // Only TensorRT-LLM picks an all-to-all by itself.
    if (!may_exchange || (!facts.contains("exchange") && !engine_.nvlink_all_to_all)) {
      facts["exchange"] = "none";
      return;
    }
    facts["overlap"] = row_.has_option("two_batch_overlap")                       ? "true"
                       : row_.has_option("single_batch_overlap") && decodes(role) ? "shared_expert"
                                                                                  : "false";
    if (lower_case(row_.text("weights")) != "nvfp4") return;
    facts["dispatch"] = "nvfp4";
    if (row_.has_option("low_precision_combine")) facts["combine"] = "fp8";
  }

  void add_engine_options(Facts& facts, Role role) const {
    state(facts, "software.graphs.max_batch", "cuda_graph_max");
    // vLLM has one limit for both kinds of graph.
    if (engine_.graphs.max_tokens == engine_.graphs.max_batch)
      state(facts, "software.graphs.max_tokens", "cuda_graph_max");
    if (row_.has_option("piecewise_graph"))
      facts["software.graphs.max_tokens"] = std::to_string(1 << 24);
    state(facts, "software.front_end.stream_interval", "stream_interval");
    if (row_.has_option("allreduce_fusion")) facts["software.in_service.fused_all_reduce"] = "true";
    if (row_.has_option("async_sched")) facts["software.host.overlaps"] = "true";
    if (role != Role::colocated) return;
    state(facts, "software.front_end.receive_interval", "recv_interval");
    // Assumed: the values that TensorRT-LLM's own recipes give these options.
    const std::string batching = "software.scheduler.batching.";
    if (row_.has_option("adp_balance")) {
      facts[batching + "hold_steps"] = "60";
    } else if (row_.has_option("batch_wait")) {
      facts.insert({{batching + "hold_steps", "20"}, {batching + "hold_until", "0.9"}});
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
