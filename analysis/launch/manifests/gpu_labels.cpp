// The GPU that a node's label stands for.

#include <boost/algorithm/string/replace.hpp>
#include <cctype>

#include "analysis/launch/manifests/manifests.hpp"
#include "core/text.hpp"
#include "hardware/gpu.hpp"

namespace epsim::launch {
namespace {

/// Published by AWS and Google Cloud. Other instance types, and all of Azure's, name their GPU.
constexpr std::array<std::pair<std::string_view, const char*>, 11> instance_types = {
    {{"p4de.", "a100"},
     {"p5.", "h100"},
     {"p5e.", "h200"},
     {"p5en.", "h200"},
     {"g6.", "l4"},
     {"g6e.", "l40s"},
     {"a2-ultragpu", "a100"},
     {"a3-highgpu", "h100"},
     {"a3-megagpu", "h100"},
     {"a3-ultragpu", "h200"},
     {"g2-standard", "l4"}}};

std::string gpu_named_in(const std::string& label) {
  for (const auto& [start, gpu] : instance_types) {
    if (label.starts_with(start)) return gpu;
  }
  std::string words = "-" + label + "-";
  for (char& c : words) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '-';
  boost::replace_all(words, "-rtx-4090", "-rtx4090");
  for (const std::string& gpu : builtin_names(gpu_folder)) {
    if (words.find("-" + gpu + "-") != std::string::npos) return gpu;
  }
  return "";
}

}  // namespace

void read_gpu_label(const std::string& key, const Node& value, Pods& pods) {
  const auto key_has = [&](const char* part) { return key.find(part) != std::string::npos; };
  const std::string label = lower_case(value.text);
  const bool is_product = key.ends_with("gpu.product") || key.ends_with("gpu.product-name") ||
                          key.ends_with("gke-accelerator");
  if (!is_product && !key_has("instance-type") && !key_has("gpu") && !key_has("accelerator"))
    return;
  const std::string gpu = gpu_named_in(label);
  if (gpu.empty() && !is_product && !key_has("instance-type")) return;
  const auto is_variant = [&](const char* part) { return label.find(part) != std::string::npos; };
  pods.gpu_labels.push_back(
      {value.where, value.text, gpu, is_product,
       std::ranges::any_of(std::array{"40gb", "pcie", "nvl", "mig", "tesla-a100"}, is_variant)});
}

}  // namespace epsim::launch
