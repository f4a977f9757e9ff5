#include "hardware/software.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "config/bases.hpp"
#include "config/values.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

/// One GPU's fits: `defaults`, then those of the GPUs that it is like, and then its own.
KernelFits fits_of(const Node& gpu, const Node& gpus, KernelFits defaults, const std::string& key) {
  constexpr std::size_t longest_chain = 8;
  std::vector<const Node*> chain{&gpu};
  for (const Node* like = gpu.find("like"); like != nullptr && !like->text.empty();
       like = chain.back()->find("like")) {
    const auto other = std::find_if(
        gpus.children.begin(), gpus.children.end(),
        [&](const Node& each) { return lower_case(each.key) == lower_case(like->text); });
    if (other == gpus.children.end() || chain.size() > longest_chain) {
      throw InputError(like->where, in_quotes(like->text) + " leads to no GPU with fits of its own",
                       "name another GPU under `gpus`");
    }
    chain.push_back(&*other);
  }
  defaults.like.clear();
  const Settings settings = settings_of(defaults);
  for (; !chain.empty(); chain.pop_back())
    settings.read(*chain.back(), key + "." + chain.back()->key);
  // What a profile says of every GPU has been laid over this one, and is no fit of its own.
  defaults.is_borrowed =
      !defaults.like.empty() && std::none_of(kernel_family_table.begin(), kernel_family_table.end(),
                                             [&](const KernelFamilyInfo& family) {
                                               return gpu.find(family.name) != nullptr;
                                             });
  return defaults;
}

/// Fits by GPU name, each starting from `defaults`.
Value<std::map<std::string, KernelFits>> fits_by_gpu(const KernelFits& defaults) {
  using Fits = std::map<std::string, KernelFits>;
  return {[&defaults](const Node& node, const std::string& key, Fits& fits) {
            if (node.kind != Node::Kind::map && node.kind != Node::Kind::empty) {
              throw InputError(node.where, key + " must hold kernel fits by GPU name",
                               "write, for example, gpus: {h20: {gemm: {compute: 0.9}}}");
            }
            for (const Node& gpu : node.children)
              fits[lower_case(gpu.key)] = fits_of(gpu, node, defaults, key);
          },
          [](const Fits& fits) {
            Node map{.kind = Node::Kind::map};
            for (const auto& [name, fit] : fits)
              map.children.emplace_back(show_settings(fit)).key = name;
            return map;
          },
          [](const Fits& /*fits*/) {
            return SettingInfo{.accepts = "the keys of kernels, under each GPU's name",
                               .json_types = {"object"}};
          }};
}

/// What a profile says of every GPU outranks what its base says of one.
void outrank_base(const Node& own, Node& base) {
  if (own.find("kernels") == nullptr || base.find("gpus") == nullptr) return;
  Node general = *own.find("kernels");
  erase_key(general, "like");
  Node gpus = *base.find("gpus");
  for (Node& gpu : gpus.children) {
    general.key = gpu.key;
    overlay(gpu, general);
  }
  set_value(base, "gpus", std::move(gpus));
}

Software software_of(Node merged, const Path& profile) {
  // A GPU's fit starts from the general one, wherever the file has that.
  std::stable_partition(merged.children.begin(), merged.children.end(),
                        [](const Node& child) { return child.key != "gpus"; });
  return read_settings(merged, Software{.name = profile.stem().string()});
}

struct LoadedProfile {
  Node merged;
  Software software;
};

/// A profile's fits are slow to read, and a search or a validation asks for them again and again.
const LoadedProfile& loaded_profile(const Path& profile) {
  static std::map<Path, LoadedProfile> loaded;
  static std::map<Path, std::string> texts;
  if (!is_builtin(profile)) {
    const std::string text = read_file(profile, max_yaml_bytes);
    // Its bases are files too, unless they are built in, and they may have changed.
    const auto has_file_as_base = [&] {
      const Node own = parse_yaml(text, profile);
      const Node* base = own.find("base");
      return base != nullptr && !is_builtin(find_builtin_or_file(software_folder, base->text));
    };
    if (std::exchange(texts[profile], text) != text || has_file_as_base()) loaded.erase(profile);
  }
  if (const auto known = loaded.find(profile); known != loaded.end()) return known->second;
  const Node merged = load_with_bases(StoredFile::profile, profile, software_folder, outrank_base);
  return loaded[profile] = {merged, software_of(merged, profile)};
}

/// How unlike two GPUs are: by their rates, and to a lesser degree by their links.
double distance(const Gpu& a, const Gpu& b) {
  const auto apart = [](double ratio) { return std::abs(std::log(ratio)); };
  return apart(a.bf16 / b.bf16) + apart(a.memory_bandwidth / b.memory_bandwidth) +
         apart(a.memory / b.memory) / 10 + apart(a.port_bandwidth() / b.port_bandwidth()) / 10;
}

/// Of the built-in GPUs that have fits of their own and are `alike`; empty if there is none.
std::string nearest_timed(const LibraryFits& fits, const Gpu& gpu,
                          const std::function<bool(const Gpu&)>& alike) {
  static const std::vector<Gpu> builtin = [] {
    std::vector<Gpu> sheets;
    for (const std::string& name : builtin_names(gpu_folder))
      sheets.push_back(load_gpu(find_builtin_or_file(gpu_folder, name)));
    return sheets;
  }();
  const Gpu* nearest = nullptr;
  for (const Gpu& other : builtin) {
    const auto found = fits.gpus.find(other.name);
    if (found == fits.gpus.end() || found->second.is_borrowed || !alike(other)) continue;
    if (nearest == nullptr || distance(gpu, other) < distance(gpu, *nearest)) nearest = &other;
  }
  return nearest != nullptr ? nearest->name : "";
}

const KernelFits& fits_named(const LibraryFits& fits, const std::string& gpu) {
  return gpu.empty() ? fits.kernels : fits.gpus.at(gpu);
}

/// The GPU whose fits the profile itself gives this one.
std::optional<std::string> stated_source(const LibraryFits& fits, const Gpu& gpu) {
  for (const std::string& name : {lower_case(gpu.name), lower_case(fits.kernels.like)}) {
    if (fits.gpus.contains(name)) return name;
  }
  return std::nullopt;
}

}  // namespace

std::string Software::timed_gpu_for(const Gpu& gpu) const {
  if (const std::optional<std::string> stated = stated_source(fits, gpu)) return *stated;
  return nearest_timed(fits, gpu,
                       [&](const Gpu& other) { return other.generation() == gpu.generation(); });
}

const KernelFits& Software::kernels_on(const Gpu& gpu) const {
  return fits_named(fits, timed_gpu_for(gpu));
}

std::string Software::kernel_donor_of(const Gpu& gpu) const {
  const KernelFits& kernels = kernels_on(gpu);
  const std::string timed = kernels.is_borrowed ? lower_case(kernels.like) : timed_gpu_for(gpu);
  return timed == lower_case(gpu.name) ? "" : timed;
}

// Timings from an AMD GPU already have in them what the factor stands for.
double Software::kernel_slowdown(const Gpu& gpu) const {
  if (gpu.vendor != Vendor::amd) return slowdown;
  const std::string donor = kernel_donor_of(gpu);
  const auto is_amd_donor = [&](const Gpu& other) {
    return other.name == donor && other.vendor == Vendor::amd;
  };
  const bool is_timed_on_amd = donor.empty() ? fits.gpus.contains(lower_case(gpu.name))
                                             : !nearest_timed(fits, gpu, is_amd_donor).empty();
  return slowdown * (is_timed_on_amd ? 1 : costs.in_service.amd_kernels);
}

const KernelFits& Software::collectives_on(const Gpu& gpu) const {
  if (stated_source(fits, gpu)) return kernels_on(gpu);
  const auto has_same_link = [&](const Gpu& other) {
    return other.nvlink_bandwidth.has_value() == gpu.nvlink_bandwidth.has_value();
  };
  const std::string own = timed_gpu_for(gpu);
  const std::string alike = nearest_timed(
      fits, gpu, [&](const Gpu& other) { return other.name == own && has_same_link(other); });
  return fits_named(fits, alike == own ? own : nearest_timed(fits, gpu, has_same_link));
}

std::optional<KernelFit> Software::fused_experts_on(const Gpu& gpu, Precision weights,
                                                    bool has_dp_attention) const {
  std::vector<std::string> preferred = rules.first_moe_backends;
  if (has_dp_attention)
    preferred.insert(preferred.end(), fits.dp_moe_backends.begin(), fits.dp_moe_backends.end());
  preferred.insert(preferred.end(), fits.moe_backends.begin(), fits.moe_backends.end());
  // Assumed: a format with no timings does as well as the nearest one that has some.
  const bool is_unpacked = is_four_bit(weights) || (weights == Precision::fp8 && !gpu.fp8);
  const KernelFits& kernels = kernels_on(gpu);
  for (const Precision format :
       {weights, is_unpacked ? Precision::int4 : Precision::fp8, Precision::bf16}) {
    for (const std::string& backend : preferred) {
      const auto* const known =
          std::find(moe_backend_names.begin(), moe_backend_names.end(), backend);
      const auto& own = kernels.moe_backends[known - moe_backend_names.begin()];
      if (const auto& fit = own[static_cast<std::size_t>(format)]) return fit;
    }
  }
  return std::nullopt;
}

void declare(Settings& settings, OwnCache& cache) {
  const auto capacity = values::quantity(Bytes{}, 1e6 * terabyte);
  settings.add("host", cache.host, capacity, "The default of `cache.host.capacity`.");
  settings.add("disk", cache.disk, capacity, "The default of `cache.disk.capacity`.");
}

void declare(Settings& settings, Software& software) {
  LibraryFits& fits = software.fits;
  EngineCosts& costs = software.costs;
  EngineRules& rules = software.rules;
  settings.add("name", software.name, values::text(), "Shown in results; the file's by default.");
  settings.add("kernels", fits.kernels, values::record<KernelFits>(),
               "Kernel fits that every GPU's start from. They serve a GPU that has none of its "
               "own, if no GPU of its generation has.");
  settings.add("gpus", fits.gpus, fits_by_gpu(fits.kernels),
               "Kernel fits for particular GPUs, where they differ.");
  settings.add("small_kernels", fits.small_kernels, values::record<SmallKernels>(),
               "Norms, casts, activations and permutations.");
  settings.add("normal", fits.normal, values::record<NormalMode>(), "Prefill's all-to-all.");
  settings.add("low_latency", fits.low_latency, values::record<LowLatencyMode>(),
               "Decode's all-to-all.");
  settings.add("all_to_all_supports", rules.all_to_all_supports, values::record<AllToAllSupport>(),
               "What the all-to-all library can run.");
  settings.add("pp", rules.pp, values::record<PipelineRules>(), "How it runs a pipeline.");
  settings.add("cp", rules.cp, values::record<PromptSplitRules>(),
               "What it needs to split prompts over GPUs.");
  settings.add("dcp", rules.dcp, values::record<KvSplitRules>(),
               "How it attends to KV that is split over GPUs.");
  settings.add("launch_gap", costs.launch_gap, software_delay(), "Idle time between kernels.");
  settings.add("prefill_overhead", costs.prefill_overhead, software_delay(),
               "Time between prefill steps in which the GPUs wait for the scheduler.");
  settings.add("decode_overhead", costs.decode_overhead, software_delay(),
               "Time between decode steps in which the GPUs wait for the scheduler.");
  settings.add("request_overhead", costs.request_overhead, software_delay(),
               "What each request in a rank's batch adds to that time.");
  settings.add("masked_gemm_stretch", costs.masked_gemm_stretch, values::number(0.1, 10),
               "Compute time of decode's experts in service over that in a benchmark, whose tiles "
               "are chosen knowing each expert's rows.");
  settings.add("fp8_absorption", fits.fp8_absorption, values::boolean(),
               "Whether latent attention's per-head products run in FP8 and not BF16.");
  settings.add("reserved_memory", costs.reserved_memory,
               values::or_word("auto", values::quantity(Bytes{}, terabyte)),
               "HBM kept for the driver, the runtime, prefill's all-to-all and decode's "
               "activations. auto counts them as the engine does, from `memory`.");
  settings.add("memory", software.memory, values::record<EngineMemory>(),
               "What the engine takes of the HBM, and how it lays out its cache.");
  settings.add("scheduler", static_cast<SchedulerDefaults&>(rules),
               values::record<SchedulerDefaults>(), "The engine's defaults for a pool's settings.");
  settings.add("engine", rules, values::record<EngineRules>(),
               "What else the engine chooses, and what it refuses.");
  const auto backends =
      values::list_of(values::one_of({moe_backend_names.begin(), moe_backend_names.end()}));
  settings.add("moe_backends", fits.moe_backends, backends,
               "Libraries of fused expert kernels, in order of preference. The first with a fit "
               "for the GPU and the format is used.");
  settings.add("dp_moe_backends", fits.dp_moe_backends, backends,
               "Those that come before them under DP attention.");
  settings.add("first_moe_backends", rules.first_moe_backends, backends,
               "Those that an operator has asked for, which come before all of them.");
  settings.add("nvlink_all_to_all", rules.nvlink_all_to_all, values::boolean(),
               "Whether an all-to-all within one NVLink domain is TensorRT-LLM's, and not DeepEP.");
  settings.add("graphs", rules.graphs, values::record<Graphs>(), "CUDA graphs.");
  settings.add("handoff", costs.handoff, values::record<HandoffCosts>(),
               "Taking over a request from a prefill instance.");
  settings.add("own_cache", software.own_cache, values::record<OwnCache>(),
               "The prefix cache that it has outside the GPUs, without being told to.");
  settings.add("accuracy", software.accuracy, values::record<MeasuredErrors>(),
               "Its errors on the left-out runs of the fit that made the built-in profiles.");
  settings.add("own_accuracy", software.own_accuracy, values::record<MeasuredErrors>(),
               "Its errors on the runs that `epsim calibrate --runs` has fitted it to since.");

  // These sections each hold a cost's keys and the launch options that bear on it.
  Settings in_service = settings_of(costs.in_service);
  in_service.add("fused_all_reduce", rules.fused_all_reduce, values::boolean(),
                 "Whether an all-reduce also adds the residual and normalises.");
  settings.add_section("in_service", in_service,
                       "How kernels in a running model differ from their benchmarks.");
  Settings host = settings_of(costs.host);
  host.add("overlaps", rules.overlaps_scheduling, values::boolean(),
           "Whether the scheduler prepares a step while the one before runs. Its time is then "
           "hidden, but a new request waits a step longer.");
  settings.add_section("host", host, "The scheduler's CPU time.");
  Settings front_end = settings_of(costs.front_end);
  const auto interval = values::integer(1, 100'000);
  front_end.add("receive_interval", rules.receive_interval, interval,
                "While it decodes, the scheduler reads new requests only at every Nth step.");
  front_end.add("stream_interval", rules.stream_interval, interval,
                "Tokens in a piece of streamed output, after the first.");
  settings.add_section("front_end", front_end, "The way from a client to the scheduler and back.");
}

Software load_software(const Path& profile) { return load_software({profile}, {}); }

Software load_software(const SoftwareChoice& scenario, const std::optional<SoftwareChoice>& pool) {
  const bool is_own = pool && pool->profile;
  const Path profile = (is_own ? pool->profile : scenario.profile).value_or(Path{});
  const LoadedProfile& loaded = loaded_profile(profile);
  Node changes{.kind = Node::Kind::map};
  if (!is_own && !scenario.changes.children.empty()) overlay(changes, scenario.changes);
  if (pool && !pool->changes.children.empty()) overlay(changes, pool->changes);
  if (changes.find("kernels") != nullptr || changes.find("gpus") != nullptr) {
    Node merged = loaded.merged;
    outrank_base(changes, merged);
    overlay(merged, changes);
    return software_of(std::move(merged), profile);
  }
  for (Node& section : changes.children) {
    const Node* own = loaded.merged.find(section.key);
    if (own == nullptr) continue;
    Node merged = *own;
    overlay(merged, section);
    section = merged;
  }
  return read_settings(changes, loaded.software);
}

Value<SoftwareChoice> software_value() {
  const Value<Path> file = values::builtin_or_file(software_folder);
  return {[=](const Node& node, const std::string& key, SoftwareChoice& choice) {
            if (node.kind != Node::Kind::map) return file.read(node, key, choice.profile.emplace());
            // `--set software.KEY=VALUE` puts keys under a name.
            if (const Node* base = node.find("base"); base != nullptr || !node.text.empty())
              file.read(base != nullptr ? *base : scalar_under(node), key,
                        choice.profile.emplace());
            choice.changes = node;
            choice.changes.text.clear();
            Node not_yet_loaded;
            upgrade(StoredFile::profile_changes, choice.changes, not_yet_loaded);
            erase_key(choice.changes, "base");
          },
          [=](const SoftwareChoice& choice) {
            if (choice.changes.children.empty() && choice.profile)
              return file.show(*choice.profile);
            Node shown{.kind = Node::Kind::map};
            if (choice.profile) set_value(shown, "base", file.show(*choice.profile));
            for (const Node& change : choice.changes.children) shown.children.push_back(change);
            return shown;
          },
          [=](const SoftwareChoice& choice) {
            SettingInfo info = file.describe(choice.profile.value_or(Path{}));
            info.accepts += ", or a profile's keys with `base`";
            info.json_types.emplace_back("object");
            return info;
          }};
}

}  // namespace epsim
