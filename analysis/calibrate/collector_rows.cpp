#include "analysis/calibrate/collector_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/calibrate/skewed_load.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

using Cells = std::map<std::string, std::string>;

class Row {
 public:
  explicit Row(CsvReader& csv) : csv_(csv) {}

  bool has(const char* name) const { return csv_.column(name).has_value(); }
  std::string text(const char* name) const { return lower_case(csv_.text(column(name))); }
  bool mentions(const char* name, const char* word) const {
    return text(name).find(word) != std::string::npos;
  }
  int count(const char* name, int least = 1, int most = 1 << 30) const {
    const double value = csv_.count(column(name));
    if (value >= least && value <= most && value == std::floor(value))
      return static_cast<int>(value);
    throw InputError(csv_.where(), fmt::format("{} is {}", name, in_quotes(text(name))),
                     fmt::format("give a whole number from {} to {}", least, with_commas(most)));
  }
  std::string cell(const char* name) const { return std::to_string(count(name)); }
  CollectedRow::Kernel timed(Cells cells, const char* time = "time_us") const {
    return {std::move(cells), csv_.number(column(time))};
  }

 private:
  std::size_t column(const char* name) const {
    if (const std::optional<std::size_t> found = csv_.column(name)) return *found;
    throw InputError(csv_.where(), fmt::format("there is no column {}", name),
                     "keep the table's columns as in docs/calibration.md");
  }

  CsvReader& csv_;
};

CollectedRow left_out(const char* why) { return {{}, why}; }

/// Ada and its successor have an L2 cache of about 100 MB. A benchmark finds there what
/// it has just read, which a running model never does.
bool stays_in_cache(const Gpu& gpu, double bytes) {
  const Generation generation = gpu.generation();
  return (generation == Generation::ada || generation == Generation::blackwell_rtx) &&
         bytes < 128e6;
}

double value_size(const std::string& type) {
  return type == "bf16" ? 2 : type.find('4') != std::string::npos ? 0.5 : 1;
}

constexpr int memory_bound_rows = 128;
constexpr const char* cached_reads = "weights or KV that stay in the L2 cache";

CollectedRow product(const Row& row, const Gpu& gpu) {
  static const std::map<std::string, std::pair<const char*, const char*>> kinds{
      {"bf16", {"gemm_bf16", "bf16"}},        {"fp8_block", {"gemm", "fp8"}},
      {"fp8", {"gemm_fp8_tensor", "fp8"}},    {"nvfp4", {"gemm_fp4", "nvfp4"}},
      {"int4_wo", {"gemm_unpacked", "int4"}}, {"int8_wo", {"gemm_unpacked", "int8"}}};
  const std::string type = row.text("gemm_dtype");
  if (!kinds.contains(type)) return left_out("a number format that is not modelled");
  if (type == "fp8_block" && row.text("engine") == "vllm")
    return left_out("vLLM's block-FP8 products, whose least time is the CPU's");
  if (gpu.name == "b300" && (type == "fp8" || type == "nvfp4"))
    return left_out("B300 products that SGLang, which is much the fastest elsewhere, did not time");
  constexpr double copies = 6;  // that take turns
  if (row.count("m") <= memory_bound_rows &&
      stays_in_cache(gpu, copies * value_size(type) * row.count("n") * row.count("k")))
    return left_out(cached_reads);
  const bool casts = type != "bf16" && !type.ends_with("_wo");
  return {{row.timed({{"kernel", kinds.at(type).first},
                      {"precision", kinds.at(type).second},
                      {"with_cast", fmt::to_string(casts)},
                      {"m", row.cell("m")},
                      {"n", row.cell("n")},
                      {"k", row.cell("k")}})}};
}

std::string backend_of(const Row& row, const Gpu& gpu) {
  for (const char* backend : {"marlin", "deepgemm", "cutlass", "triton"}) {
    if (row.mentions("kernel", backend)) return backend;
  }
  // The rest are each engine's own: vLLM's are in Triton, and TensorRT-LLM's were once CUTLASS's.
  return row.text("kernel") == "vllm_fused_moe" ? "triton"
         : gpu.is_blackwell()                   ? "trtllm"
                                                : "cutlass";
}

/// Engines serve MXFP4 with FP8 activations where they can, and else with OpenAI's kernels or
/// Marlin.
bool serves_mxfp4(const Row& row, const Gpu& gpu) {
  if (!row.text("dtype").starts_with("w4a16")) return gpu.fp4.has_value();
  return !gpu.is_blackwell() &&
         (row.mentions("kernel", "oaitriton") || row.mentions("kernel", "marlin"));
}

CollectedRow experts(const Row& row, const Gpu& gpu) {
  struct Shape {
    int hidden, width, experts, top_k;
  };
  static const std::map<std::string, Shape> models{
      {"deepseek-v3", {7168, 2048, 256, 8}}, {"glm-5", {6144, 2048, 256, 8}},
      {"gpt-oss", {2880, 2880, 128, 4}},     {"gpt-oss-20b", {2880, 2880, 32, 4}},
      {"kimi-k2", {7168, 2048, 384, 8}},     {"minimax-m2", {3072, 1536, 256, 8}},
      {"mixtral-8x7b", {4096, 14336, 8, 2}}, {"qwen3-30b-a3b", {2048, 768, 128, 8}},
      {"qwen3-235b", {4096, 1536, 128, 8}},  {"qwen3.5", {4096, 1024, 512, 10}},
      {"v4-flash", {4096, 2048, 256, 6}},    {"v4-pro", {7168, 3072, 384, 6}}};
  if (!models.contains(row.text("model")))
    return left_out("experts of a model whose shapes are not known");
  if (row.text("distribution") == "balanced")
    return left_out("experts under an even load, which no traffic has");
  const std::string type = row.text("dtype");
  const bool is_mxfp4 = row.mentions("dtype", "mxfp4");
  if (is_mxfp4 && !serves_mxfp4(row, gpu))
    return left_out("MXFP4 kernels that engines do not pick on that GPU");
  const std::string family =
      backend_of(row, gpu) + "_" + (is_mxfp4 ? "mxfp4" : type.substr(0, type.find('_')));
  const Shape& shape = models.at(row.text("model"));
  const int ep = row.count("ep", 1, shape.experts);
  if (row.text("model") == "deepseek-v3" && (ep > 1 || family == "cutlass_nvfp4") &&
      family != "deepgemm_fp8")
    return left_out(
        "DeepSeek-V3's experts, where its grouped routing changes the benchmark's load");
  if (gpu.name == "a100" && family == "marlin_int4" && ep > 1)
    return left_out(
        "the A100's Marlin with EP, which takes four times as long as the same work with TP");
  const int tokens = row.count("tokens_global", 1, 1 << 20);
  const RankLoad load = skewed_load(tokens, shape.experts, shape.top_k, ep);
  const int width = shape.width / row.count("tp", 1, 128);
  if (tokens <= memory_bound_rows &&
      stays_in_cache(gpu, 3 * value_size(type) * load.active * shape.hidden * width))
    return left_out(cached_reads);
  return {{row.timed({{"kernel", family},
                      {"tokens", std::to_string(tokens)},
                      {"top_k", std::to_string(shape.top_k)},
                      {"hidden", std::to_string(shape.hidden)},
                      {"width", std::to_string(width)},
                      {"rows", fmt::format("{:.2f}", load.rows)},
                      {"active", fmt::format("{:.2f}", load.active)},
                      {"held", std::to_string(shape.experts / ep)}})}};
}

CollectedRow attention(const Row& row, const Gpu& gpu) {
  const bool prefills = row.has("new_tokens");
  Cells cells{{"precision", row.text("kv_dtype")},
              {"batch", row.cell("batch")},
              {"context",
               prefills ? row.cell("new_tokens") : std::to_string(row.count("past_tokens", 0) + 1)},
              {"heads", row.cell("heads_per_gpu")}};
  if (row.has("head_dim")) {
    cells.insert({{"kernel", prefills ? "gqa_prefill" : "gqa_decode"},
                  {"kv_heads", row.cell("kv_heads_per_gpu")},
                  {"key_size", row.cell("head_dim")}});
    const int window = row.count("window_size", 0);
    if (window > 0) cells["window"] = std::to_string(window);
    const double read = 2 * value_size(row.text("kv_dtype")) * row.count("batch") *
                        row.count("kv_heads_per_gpu") * row.count("head_dim") *
                        (window > 0 ? window : std::stoi(cells["context"]));
    constexpr double hidden_by_launch = 4e6;  // bytes
    if (!prefills && read > hidden_by_launch && stays_in_cache(gpu, read))
      return left_out(cached_reads);
  } else {
    cells.insert({{"kernel", prefills ? "prefill_attention" : "mla_decode"},
                  {"key_size", prefills ? "192" : "576"},
                  {"value_size", prefills ? "128" : "512"}});
  }
  return {{row.timed(cells)}};
}

CollectedRow block(const Row& row, const Gpu& /*gpu*/) {
  static const std::map<std::string, int> heads{
      {"deepseek-v3.2", 128}, {"glm-5", 64}, {"deepseek-v4-pro", 128}, {"deepseek-v4-flash", 64}};
  const std::string model = row.text("model").substr(0, row.text("model").find("-fp8"));
  if (!heads.contains(model)) return left_out("attention of a model whose shapes are not known");
  const bool prefills = row.has("new_tokens");
  const int tokens = prefills ? row.count("new_tokens", 1, 1 << 26) : 1;
  const int past = row.count("past_tokens", 0, 1 << 26);
  const std::string op = row.text("op");
  // Only TensorRT-LLM's short sparse prompts are not bound by the CPU.
  const char* const wanted = op == "dsa" && tokens <= 2048 ? "trtllm" : "sglang";
  if (row.text("engine") == "vllm" || (prefills && row.text("engine") != wanted))
    return left_out("blocks of attention whose least time is the CPU's");
  if (op == "csa" && !prefills && (past == 8192 || past == 32768))
    return left_out("V4's decode at contexts where dummy weights slow the top-k");
  Cells cells{{"kernel", fmt::format("{}_{}", op == "dsa" ? "sparse" : "compressed",
                                     prefills ? "prefill" : "decode")},
              {"model", model},
              {"attention_tp", std::to_string(heads.at(model) / row.count("heads_per_gpu"))},
              {"batch", row.cell("batch")},
              {"context", std::to_string(past + tokens)}};
  if (op != "dsa") cells["layer"] = op == "csa" ? "ratio_4" : "ratio_128";
  if (prefills) cells["tokens"] = std::to_string(tokens);
  return {{row.timed(cells)}};
}

CollectedRow recurrence(const Row& row, const Gpu& /*gpu*/) {
  if (!row.mentions("kernel_source", "delta_rule"))
    return left_out("convolutions, which count as small kernels");
  return {
      {row.timed({{"kernel", row.text("phase") == "context" ? "linear_prefill" : "linear_decode"},
                  {"model", "qwen3.5-397b"},
                  {"attention_tp", std::to_string(64 / row.count("num_v_heads"))},
                  {"batch", row.cell("batch_size")},
                  {"context", row.cell("seq_len")}})}};
}

CollectedRow mixing(const Row& row, const Gpu& /*gpu*/) {
  CollectedRow::Kernel half = row.timed(
      {{"kernel", "residual_mix"},
       {"model", row.count("hidden_size") == 7168 ? "deepseek-v4-pro" : "deepseek-v4-flash"},
       {"tokens", row.cell("num_tokens")}});
  half.time_us /= row.count("num_sites");
  half.parts = 2;  // before the layer and after it
  return {{half}};
}

CollectedRow reduction(const Row& row, const Gpu& /*gpu*/) {
  Cells cells{
      {"kernel", "all_reduce"}, {"gpus", row.cell("num_gpus")}, {"bytes", row.cell("bytes")}};
  if (row.has("op_name")) {
    cells["kernel"] = "all_gather";
    cells["note"] = row.text("op_name");
    if (cells["note"] != "all_gather" && cells["note"] != "reduce_scatter")
      return left_out("NCCL's collectives for which engines have their own");
  }
  return {{row.timed(cells)}};
}

CollectedRow deep_ep(const Row& row, const Gpu& /*gpu*/) {
  const bool is_normal = row.has("dispatch_sms");
  if (is_normal && row.count("dispatch_sms") != 24)
    return left_out("DeepEP on fewer SMs than engines give it");
  CollectedRow both;
  for (const std::string way : {"dispatch", "combine"}) {
    both.kernels.push_back(row.timed({{"kernel", (is_normal ? "normal_" : "low_latency_") + way},
                                      {"ep", row.cell("gpus")},
                                      {"tokens", row.cell("tokens_per_gpu")},
                                      {"hidden", row.cell("hidden_size")},
                                      {"top_k", row.cell("num_topk")}},
                                     (way + "_us").c_str()));
  }
  return both;
}

CollectedRow rack_all_to_all(const Row& row, const Gpu& gpu) {
  const std::string op = row.text("op_name");
  const bool combines = op == "alltoall_combine";
  if (row.text("kernel_source") != "nvlinktwosided" ||
      row.count("moe_ep_size") < gpu.gpus_per_node ||
      (!combines && op != "alltoall_prepare" && op != "alltoall_dispatch"))
    return left_out("kinds of all-to-all that are not modelled");
  CollectedRow::Kernel kernel =
      row.timed({{"kernel", combines ? "nvlink_combine" : "nvlink_dispatch"},
                 {"ep", row.cell("moe_ep_size")},
                 {"tokens", row.cell("tokens_per_gpu")},
                 {"hidden", "7168"},
                 {"precision", combines ? "bf16" : row.text("moe_dtype")}});
  kernel.parts = combines ? 1 : 2;
  return {{kernel}};
}

CollectedRow unused(const Row& /*row*/, const Gpu& /*gpu*/) {
  return left_out("tables that no kernel family is fitted to");
}

template <CollectedRow (*read)(const Row&, const Gpu&)>
CollectedRow reading(CsvReader& csv, const Gpu& gpu) {
  return read(Row(csv), gpu);
}

}  // namespace

RowReader row_reader_for(const CsvReader& csv) {
  // The first whose columns it has.
  static const std::vector<std::pair<std::vector<const char*>, RowReader>> tables{
      {{"gemm_dtype"}, reading<product>},
      {{"tokens_global", "dtype"}, reading<experts>},
      {{"heads_per_gpu", "op"}, reading<block>},
      {{"heads_per_gpu"}, reading<attention>},
      {{"num_v_heads"}, reading<recurrence>},
      {{"num_sites"}, reading<mixing>},
      {{"num_gpus", "bytes"}, reading<reduction>},
      {{"dispatch_us"}, reading<deep_ep>},
      {{"moe_ep_size", "op_name"}, reading<rack_all_to_all>},
      {{"moe_ep_size"}, reading<unused>},
      {{"past_tokens", "gpu"}, reading<unused>},
      {{"table", "why"}, reading<unused>}};
  for (const auto& [columns, reader] : tables) {
    if (std::ranges::all_of(columns,
                            [&](const char* name) { return csv.column(name).has_value(); }))
      return reader;
  }
  return nullptr;
}

}  // namespace epsim
