#include "step/step_program.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {
namespace {

constexpr std::array expert_kinds{StageKind::dispatch_receive, StageKind::experts,
                                  StageKind::combine_send};
constexpr std::array exchange_kinds{StageKind::dispatch, StageKind::combine};

constexpr int index_of(StageKind kind) { return static_cast<int>(kind); }
Lanes all_lanes(float time) { return Lanes{time, time, time, time}; }
Lanes later_of(Lanes a, Lanes b) { return a > b ? a : b; }
Lanes latest(const TrackTimes& times) { return later_of(later_of(times[0], times[1]), times[2]); }
float as_float(Seconds time) { return static_cast<float>(time.value); }
double whole(double count) { return static_cast<double>(static_cast<std::int64_t>(count + 0.999)); }

void add_once(std::vector<StageKind>& kinds, StageKind kind) {
  if (std::find(kinds.begin(), kinds.end(), kind) == kinds.end()) kinds.push_back(kind);
}

/// Without a barrier, a GPU behind a slow NIC falls out of step with the others. Whichever is ahead
/// begins the other microbatch's dispatch while a combine is still on that NIC, and the two share
/// it. That lasts for what the slow NIC adds to a dispatch, which is this share of it.
float slow_nic_overlap(const InstanceFabric& fabric) {
  std::vector<Bandwidth> nics;
  for (const FabricLink& link : fabric.links) {
    if (link.kind == FabricLink::Kind::nic) nics.push_back(link.bandwidth);
  }
  if (nics.empty()) return 0;
  std::sort(nics.begin(), nics.end());
  return static_cast<float>(1 - nics.front() / nics[nics.size() / 2]);
}

}  // namespace

/// Follows the three tracks through the graph, in all bands at once.
class StepProgram::Walker {
 public:
  explicit Walker(StepProgram& program)
      : instructions_(program.instructions_.data()),
        costs_(program.stage_costs_.data()),
        finish_(program.finish_.data() + 1) {}

  static bool takes(const Stage& /*stage*/) { return true; }
  /// Most stages wait for the one before, whose end is kept in registers for that reason.
  TrackTimes finish(int stage) const {
    if (stage == last_stage_) return {last_end_[0], last_end_[1], last_end_[2]};
    return {finish_[stage][0], finish_[stage][1], finish_[stage][2]};
  }
  static TrackTimes later(const TrackTimes& a, const TrackTimes& b) {
    return {later_of(a[0], b[0]), later_of(a[1], b[1]), later_of(a[2], b[2])};
  }
  [[gnu::always_inline]] void run(int stage, const TrackTimes& start) {
    using Meeting = Instruction::Meeting;
    const Instruction step = instructions_[stage];
    const TrackTimes& cost = costs_[step.cost];
    TrackTimes end{start[0] + cost[0], start[1] + cost[1], start[2] + cost[2]};
    if (step.meeting == Meeting::but_for_slowest) [[unlikely]] {
      const Lanes own =
          later_of(later_of(end[busiest_rank], end[busiest_experts]), start[slowest_gpu]);
      end = {latest(end), latest(end), own};
    } else if (step.meeting != Meeting::none) {
      end.fill(step.meeting == Meeting::at_end ? latest(end) : latest(start) + latest(cost));
    }
    finish_[stage] = last_end_ = end;
    last_stage_ = stage;
  }

 private:
  const Instruction* instructions_;
  const TrackTimes* costs_;
  TrackTimes* finish_;
  int last_stage_ = step_start;
  TrackTimes last_end_{};
};

StepProgram::StepProgram(const InstanceDesign& design, const Execution& execution,
                         const InstanceFabric& fabric, std::shared_ptr<const ImbalanceBands> bands,
                         const LayerSample& layers)
    : costs_(design, execution),
      graph_(build_stage_graph(design.model, design.layout, execution, layers)),
      host_(costs_, graph_),
      kernel_slowdown_(design.software.kernel_slowdown(design.gpu)),
      finish_(graph_.stages.size() + 1) {
  std::vector<double> speeds = fabric.gpu_speed;
  std::sort(speeds.begin(), speeds.end());
  const auto typical = static_cast<float>(1 / speeds[speeds.size() / 2]);
  slowness_ = {typical, typical, static_cast<float>(1 / speeds.front())};
  if (execution.movement == TokenMovement::low_latency)
    slow_nic_overlap_ = slow_nic_overlap(fabric);

  using Meeting = Instruction::Meeting;
  // Without a barrier, a GPU that is late finds its copies there. Of two, each waits for the other.
  const bool has_one_slowest = speeds.size() > 1 && speeds[0] < speeds[1];
  const Meeting without_barrier = has_one_slowest ? Meeting::but_for_slowest : Meeting::at_end;
  std::vector<StageKind> collectives;
  for (const Stage& stage : graph_.stages) {
    Instruction& step = instructions_.emplace_back(Instruction{
        static_cast<std::uint16_t>(pass_of(stage) * stage_kinds + index_of(stage.kind))});
    if (!stage.is_collective()) continue;
    add_once(collectives, stage.kind);
    // The tracks are of different ranks, so a rank's own all-reduce does not bring them together.
    const Collective collective = collective_of(design, execution.movement, stage.kind);
    if (collective.group == fabric.gpus)
      step.meeting = collective.forwards ? Meeting::at_both_ends : without_barrier;
  }
  for (const StageKind kind : collectives) {
    if (Stage{kind}.is_exchange()) continue;
    const Collective collective = collective_of(design, execution.movement, kind);
    rates_[index_of(kind)] = LinkLoads(fabric, collective)
                                 .rates(fabric, std::vector<double>(collective.targets(fabric), 1),
                                        design.software.slowdown);
  }
  stage_costs_.resize(passes_.size() * stage_kinds);
  set_bands(std::move(bands));
}

void StepProgram::set_bands(std::shared_ptr<const ImbalanceBands> bands) {
  bands_ = std::move(bands);
  for (const StageKind kind : exchange_kinds) rates_[index_of(kind)] = bands_->rates(kind);
  for (int band = 0; band < band_count; ++band)
    weights_[band] = static_cast<float>(bands_->weight(band));
  for (Pass& pass : passes_) pass.expert_times = {};
}

int StepProgram::pass_of(const Stage& stage) {
  const auto alike = [&](const Pass& pass) {
    return batch_share(pass.sample) == batch_share(stage) &&
           std::min(pass.sample.draft, 2) == std::min(stage.draft, 2);
  };
  auto pass = std::find_if(passes_.begin(), passes_.end(), alike);
  if (pass == passes_.end()) {
    passes_.push_back({.sample = stage,
                       .sees_prompts = costs_.sees_prompts(stage),
                       .routed_share = batch_share(stage) / costs_.design().layout.rank_gpus(),
                       .prefill_cores = costs_.prefill_cores(stage),
                       .decode_cores = costs_.decode_cores(stage)});
    pass = passes_.end() - 1;
  }
  if (stage.is_collective()) {
    if (std::ranges::count(pass->collectives, stage.kind,
                           &std::pair<StageKind, SentTokens>::first) == 0)
      pass->collectives.emplace_back(stage.kind, costs_.sent_tokens(stage));
  } else if (serves_experts(stage.kind)) {
    pass->has_experts = true;
  } else if (stage.kind != StageKind::attention_core) {
    add_once(pass->by_tokens, stage.kind);
  }
  return static_cast<int>(pass - passes_.begin());
}

StepProgram::KindTimes StepProgram::kind_times(const Pass& pass, const RankBatch& rank) const {
  KindTimes times{};
  Stage stage = pass.sample;
  for (const StageKind kind : pass.by_tokens) {
    stage.kind = kind;
    times[index_of(kind)] = as_float(costs_.time(stage, rank));
  }
  return times;
}

// A memo has one argument, and a step with prompts depends on three counts. So its tokens are
// priced as if all were of prompts, and then the decoding requests and the chunks add their own.
StepProgram::KindTimes StepProgram::token_times(Pass& pass, const RankBatch& rank) {
  const double requests = whole(rank.decode.requests);
  if (!pass.sees_prompts) {
    return pass.decode_times.at(
        requests, [&](double count) { return kind_times(pass, {.decode = {count}}); });
  }
  const auto as_prompts = [&](double tokens) {
    return kind_times(pass, {.prefill = {.tokens = tokens}});
  };
  const int queries = costs_.queries_per_request(pass.sample);
  KindTimes times = pass.prompt_times.at(whole(costs_.pass_tokens(pass.sample, rank)), as_prompts);
  if (requests > 0) {
    const KindTimes& added = pass.decode_times.at(requests, [&](double count) {
      KindTimes more = kind_times(pass, {.decode = {count}});
      const KindTimes without = as_prompts(count * queries);
      for (std::size_t kind = 0; kind < more.size(); ++kind) more[kind] -= without[kind];
      return more;
    });
    for (std::size_t kind = 0; kind < times.size(); ++kind) times[kind] += added[kind];
  }
  if (pass.sample.kind != StageKind::input) return times;
  const Software& software = costs_.design().software;
  const double chunks = whole(rank.prefill.chunks);
  times[index_of(StageKind::input)] +=
      as_float(chunks * software.costs.request_overhead * software.slowdown);
  times[index_of(StageKind::head)] = head_times_.at(chunks + requests * queries, [&](double rows) {
    return as_float(costs_.time({StageKind::head}, {.prefill = {.chunks = rows}}));
  });
  return times;
}

/// The kernels' formulas, plus the remembered rest of the stage.
float StepProgram::attention_time(Pass& pass, const RankBatch& rank) {
  const Software& software = costs_.design().software;
  const double share = batch_share(pass.sample);
  const auto kernels = [&](const std::vector<CoreKernel>& cores, const auto& work) {
    Seconds total;
    for (const CoreKernel& core : cores) {
      total += core.calls *
               (core.kernel.time(core.kernel.work(work), share).total + software.costs.launch_gap);
    }
    return as_float(total * kernel_slowdown_);
  };
  float time = 0;
  if (costs_.runs_prefill_attention(pass.sample, rank)) {
    time = kernels(pass.prefill_cores, costs_.own_prompts(rank.prefill)) +
           pass.prefix_times.at(rank.prefill.kv_tokens, [&](double kv_tokens) {
             return as_float(costs_.expansion_time(pass.sample, kv_tokens));
           });
  }
  if (costs_.runs_decode_attention(pass.sample, rank))
    time += kernels(pass.decode_cores, rank.decode);
  return time;
}

StepProgram::ExpertTimes StepProgram::expert_times(const Pass& pass, double tokens) const {
  ExpertTimes times{};
  Stage stage = pass.sample;
  const auto time = [&](std::size_t kind, const ExpertWork& work) {
    if (!execution().is_all_to_all() && expert_kinds[kind] != StageKind::experts) return 0.0F;
    stage.kind = expert_kinds[kind];
    return as_float(costs_.time(stage, {}, work));
  };
  const int microbatches = stage.microbatch == whole_batch ? 1 : 2;
  const ExpertWork mean_work = bands_->mean_gpu(tokens);
  for (std::size_t kind = 0; kind < expert_kinds.size(); ++kind)
    times.mean[kind] = time(kind, mean_work);
  for (int band = 0; band < band_count; ++band) {
    const ExpertWork work = bands_->busiest_gpu(band, tokens, microbatches);
    for (std::size_t kind = 0; kind < expert_kinds.size(); ++kind)
      times.busiest[kind][band] = time(kind, work);
    for (std::size_t way = 0; way < exchange_kinds.size(); ++way)
      times.links[way][band] = as_float(bands_->busiest_link(band, exchange_kinds[way], tokens));
  }
  if (microbatches > 1) times.links[1] += slow_nic_overlap_ * times.links[0];
  return times;
}

RankBatch StepProgram::slowest_batch(const StepLoad& load) const {
  RankBatch batch = load.mean;
  if (slowness_[slowest_gpu] == slowness_[busiest_rank])
    batch.prefill.tokens = std::max(batch.prefill.tokens, load.fullest);
  return batch;
}

void StepProgram::price(Pass& pass, const StepLoad& load, TrackTimes* costs) {
  const auto set = [&](StageKind kind, float peak, float mean, float third) {
    costs[index_of(kind)] = {all_lanes(peak * slowness_[0]), all_lanes(mean * slowness_[1]),
                             all_lanes(third * slowness_[2])};
  };
  const RankBatch third = slowest_batch(load);
  const KindTimes peak = token_times(pass, load.peak);
  const KindTimes mean = token_times(pass, load.mean);
  const KindTimes of_third = third.tokens() > load.mean.tokens() ? token_times(pass, third) : mean;
  for (const StageKind kind : pass.by_tokens)
    set(kind, peak[index_of(kind)], mean[index_of(kind)], of_third[index_of(kind)]);
  const float mean_attention_time = attention_time(pass, load.mean);
  set(StageKind::attention_core, attention_time(pass, load.peak), mean_attention_time,
      mean_attention_time);

  for (const auto& [kind, sent] : pass.collectives) {
    const double most = sent.of(load.peak);
    const double usual = sent.of(load.mean);
    if (Stage{kind}.joins_contexts() && most + usual == 0) {
      costs[index_of(kind)] = {};
      continue;
    }
    const CollectiveRates& rates = rates_[index_of(kind)];
    const Seconds latency = rates.latency + rates.added_latency.at(most);
    const Seconds typical = latency + usual * rates.all;
    // An exchange's busiest link depends on the layer, and is added with the experts.
    const Seconds busiest = latency + (Stage{kind}.is_exchange() ? 0 : usual) * rates.busiest;
    // What a rank has over the mean, the others that share its link have under it.
    const Seconds sharers =
        (rates.all - rates.own) / std::max(1, costs_.design().layout.ranks() - 1);
    const Seconds per_excess = std::max(rates.own - sharers, Seconds{});
    costs[index_of(kind)] = {all_lanes(as_float(typical + (most - usual) * per_excess)),
                             all_lanes(as_float(busiest)),
                             all_lanes(as_float(typical + (sent.of(third) - usual) * per_excess))};
  }
  if (pass.has_experts) price_experts(pass, load, costs);
}

void StepProgram::price_experts(Pass& pass, const StepLoad& load, TrackTimes* costs) {
  // The grid is laid over the mean rank's tokens, times a power of two that lifts one token in
  // the widest instance above 1, so that round batches lie exactly on it.
  constexpr double lift = 2 * max_instance_gpus;
  const ExpertTimes& times = pass.expert_times.at(
      costs_.pass_tokens(pass.sample, load.mean) * lift,
      [&](double lifted) { return expert_times(pass, lifted / lift * pass.routed_share); });
  for (std::size_t kind = 0; kind < expert_kinds.size(); ++kind) {
    costs[index_of(expert_kinds[kind])] = {all_lanes(times.mean[kind] * slowness_[0]),
                                           times.busiest[kind] * slowness_[1],
                                           all_lanes(times.mean[kind] * slowness_[2])};
  }
  if (!execution().is_all_to_all()) return;
  for (std::size_t way = 0; way < exchange_kinds.size(); ++way)
    costs[index_of(exchange_kinds[way])][busiest_experts] += times.links[way];
}

Seconds StepProgram::run_on_gpus(const StepLoad& load) {
  for (std::size_t pass = 0; pass < passes_.size(); ++pass)
    price(passes_[pass], load, &stage_costs_[pass * stage_kinds]);
  Walker walker(*this);
  walk_stages(graph_, walker);
  Lanes total = latest(finish_.back());
  for (const LayerRun& run : graph_.runs) total += static_cast<float>(run.left_out) * period(run);
  return mean(total);
}

Lanes StepProgram::period(const LayerRun& run) const {
  return (latest(finish(run.to)) - latest(finish(run.from))) / static_cast<float>(run.spanned);
}

Seconds StepProgram::mean(Lanes times) const {
  const Lanes weighted = times * weights_;
  return {static_cast<double>(weighted[0]) + weighted[1] + weighted[2] + weighted[3]};
}

StepTrace StepProgram::trace(const StepLoad& load) {
  StepTrace trace{
      .design = costs_.design(), .execution = execution(), .graph = graph_, .step = run(load)};
  trace.host_wait = trace.step - run_on_gpus(load);
  trace.layer = mean(period(graph_.runs.front()));
  trace.gpus = {{load.peak, 1 / slowness_[busiest_rank], "as a mean GPU"},
                {load.mean, 1 / slowness_[busiest_experts], "as the one with the busiest experts"},
                {load.mean, 1 / slowness_[slowest_gpu], "as the slowest"}};
  for (int index = 0; index < std::ssize(graph_.stages); ++index) {
    const Stage& stage = graph_.stages[index];
    const TrackTimes start = Walker::later(finish(stage.after[0]), finish(stage.after[1]));
    const double tokens = costs_.routed_tokens(stage, load.mean);
    for (int track = 0; track < track_count; ++track) {
      StageRun& run = trace.gpus[track].stages.emplace_back(
          StageRun{.start = mean(start[track]), .end = mean(finish(index)[track])});
      if (!serves_experts(stage.kind)) continue;
      run.experts =
          track == busiest_experts ? bands_->busiest_gpu(tokens) : bands_->mean_gpu(tokens);
    }
    const Seconds transfer = mean(latest(stage_costs_[instructions_[index].cost]));
    trace.transfers.push_back(stage.is_collective() ? transfer : Seconds{});
    if (stage.draft > 0) continue;
    if (stage.kind == StageKind::experts && tokens > 0)
      trace.expert_imbalance = bands_->busiest_gpu(tokens).rows / bands_->mean_gpu(tokens).rows;
    if (stage.kind != StageKind::combine) continue;
    const std::array links{
        costs_.design().gpu.nvlink_bandwidth ? "NVLink bandwidth" : "PCIe bandwidth",
        "NIC bandwidth", "the spine's bandwidth"};
    const CollectiveRates& rates = rates_[index_of(stage.kind)];
    trace.network_bound =
        2 * rates.latency > transfer ? "latency" : links[static_cast<int>(rates.bottleneck)];
  }
  return trace;
}

}  // namespace epsim
