#include "engine/messages/message_instance.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <stdexcept>
#include <tuple>

#include "engine/messages/trace_totals.hpp"
#include "engine/simgrid/simgrid.hpp"

namespace epsim {

class MessageInstance::Step {
 public:
  Step(MessageInstance& instance, StepInput input, const EngineClient* live)
      : instance_(instance),
        live_(live),
        life_(live != nullptr ? live->life : 0),
        layout_(instance.design_.layout),
        input_(std::move(input)),
        fabric_(*input_.fabric),
        costs_(instance.design_, input_.execution),
        trace_{instance.design_, input_.execution,
               build_stage_graph(instance.design_.model, layout_, input_.execution,
                                 {.main = instance.detail_.layers,
                                  .offset = instance.random_.uniform(),
                                  .tells_layers_apart = true})},
        // A GPU may have to block in its rank's collective and in an exchange at once. Only then
        // does each of its streams need an actor.
        streams_apart_(input_.execution.is_all_to_all() && layout_.rank_gpus() > 1),
        settled_(fabric_.gpus, {step_start, step_start}) {
    for (int gpu = 0; gpu < fabric_.gpus; ++gpu) {
      trace_.gpus.push_back({.batch = input_.ranks[gpu / layout_.rank_gpus()],
                             .speed = fabric_.gpu_speed[gpu],
                             .stages = std::vector<StageRun>(trace_.stages().size())});
      rounding_.push_back(instance.random_.uniform());
    }
    for (int link = 0; link < std::ssize(fabric_.links); ++link)
      trace_.links.push_back({instance.wiring_.name(link), fabric_.links[link]});
  }

  StepTrace run() {
    for (int gpu = 0; gpu < fabric_.gpus; ++gpu) {
      start_walker(gpu, Stream::compute);
      if (streams_apart_) start_walker(gpu, Stream::network);
    }
    while (walking_ > 0) instance_.done_.wait_until();
    add_totals(trace_);
    return std::move(trace_);
  }

 private:
  /// Takes one GPU through the graph. Kernels share nothing with other GPUs, so the actor adds up
  /// their times, and sleeps only until its next collective.
  class Walker {
   public:
    Walker(Step& step, int gpu, Stream stream)
        : step_(step), self_(step.trace_.gpus[gpu]), gpu_(gpu), actor_(static_cast<int>(stream)) {}

    bool takes(const Stage& stage) const { return actor_of(stage) == actor_; }
    static Seconds later(Seconds a, Seconds b) { return std::max(a, b); }

    Seconds finish(int index) {
      if (index == step_start) return {};
      const int& settled = step_.settled_[gpu_][actor_of(step_.trace_.stages()[index])];
      while (settled < index) alarm(actor_).wait_until();
      return self_.stages[index].end;
    }

    void run(int index, Seconds start) {
      const Stage& stage = step_.trace_.stages()[index];
      StageRun& run = self_.stages[index];
      run.start = start;
      if (stage.is_collective()) {
        step_.take_part(gpu_, index, step_.instance_.alarms_[actor_]);
      } else if (serves_experts(stage.kind)) {
        run.experts = step_.routed(stage).experts[gpu_ / step_.layout_.expert_tp()];
        run.end = start + step_.costs_.time(stage, self_.batch, run.experts) / step_.speed_of(gpu_);
      } else {
        const auto [time, is_new] =
            times_.try_emplace({stage.kind, stage.microbatch, stage.draft, stage.attention});
        if (is_new) time->second = step_.costs_.time(stage, self_.batch);
        run.end = start + time->second / step_.speed_of(gpu_);
      }
      step_.settled_[gpu_][actor_] = index;
      alarm(1 - actor_).ring();
    }

   private:
    int actor_of(const Stage& stage) const {
      return step_.streams_apart_ ? static_cast<int>(stage.stream()) : 0;
    }
    Alarm& alarm(int actor) { return step_.instance_.alarms_[actor][gpu_]; }

    Step& step_;
    GpuTrace& self_;
    int gpu_;
    int actor_;
    std::map<std::tuple<StageKind, int, int, int>, Seconds> times_;  // the same in like layers
  };

  bool is_cut_short() const { return live_ != nullptr && live_->life != life_; }

  double speed_of(int gpu) const {
    return live_ != nullptr ? live_->site.timer->fabric().gpu_speed[trace_.first_gpu() + gpu]
                            : fabric_.gpu_speed[gpu];
  }

  void start_walker(int gpu, Stream stream) {
    const std::string host = gpu_host_name(instance_.wiring_.port(gpu).gpu);
    ++walking_;
    start_actor_on(s4u::Host::by_name(host), host, [this, gpu, stream] {
      Walker walker(*this, gpu, stream);
      walk_stages(trace_.graph, walker);
      if (--walking_ == 0) instance_.done_.ring();
    });
  }

  void take_part(int gpu, int index, std::span<Alarm> alarms) {
    const Stage& stage = trace_.stages()[index];
    StageRun& run = trace_.gpus[gpu].stages[index];
    if (stage.joins_contexts() && costs_.sent_tokens(stage).of(trace_.gpus[gpu].batch) == 0) {
      run.end = run.flowing = run.start;
      return;
    }
    sleep_until(start_ + run.start);
    while (is_cut_short()) alarms[gpu].wait_until();  // a lost GPU sends no more
    const Packing& packing = packing_of(stage.kind, gpu);
    const GpuRange group = packing.group();
    std::unique_ptr<CollectiveRun>& under_way = collectives_[{index, group.first}];
    if (!under_way) {
      under_way = begin(stage, packing, alarms);
      if (live_ == nullptr) under_way->leave_out_slack();
    }
    const Delivery arrival = under_way->take_part(gpu);
    run.flowing = std::max(run.start, arrival.flowing - start_);
    run.end = std::max(run.flowing, arrival.end - start_);
    run.sent = arrival.sent;
    run.received = arrival.received;
    run.last_sender = arrival.last_sender;
    if (!under_way->is_over()) return;
    for (std::size_t link = 0; link < trace_.links.size(); ++link) {
      LinkUse& use = trace_.links[link];
      const Bytes bytes = trace_.graph.repeats[index] * under_way->carried()[link];
      use.bytes += bytes;
      use.busy += bytes / packing.collective().rate(use.link);
    }
    collectives_.erase({index, group.first});
  }

  /// For the group that has `gpu`.
  const Packing& packing_of(StageKind kind, int gpu) {
    std::deque<Packing>& groups = packings_[static_cast<int>(kind)];
    if (groups.empty()) {
      const Collective collective =
          collective_of(instance_.design_, input_.execution.movement, kind);
      for (GpuRange group{0, collective.group}; group.first < fabric_.gpus;
           group.first += group.count)
        groups.emplace_back(fabric_, instance_.wiring_, instance_.detail_.flows, collective, group);
    }
    return groups[gpu / groups.front().group().count];
  }

  std::unique_ptr<CollectiveRun> begin(const Stage& stage, const Packing& packing,
                                       std::span<Alarm> alarms) {
    if (!stage.is_exchange()) {
      const SentTokens sent = costs_.sent_tokens(stage);
      std::vector<double> copies;  // every token is for every target
      for (int gpu = packing.group().first; gpu < packing.group().end(); ++gpu) {
        copies.insert(copies.end(), packing.collective().targets(fabric_),
                      sent.of(trace_.gpus[gpu].batch));
      }
      return std::make_unique<CollectiveRun>(packing, alarms, copies, std::ranges::max(copies));
    }
    RoutedTokens& traffic = routed(stage);
    auto run = std::make_unique<CollectiveRun>(packing, alarms, traffic.copies,
                                               std::ranges::max(tokens_of(stage)));
    if (stage.kind == StageKind::combine) traffic.copies = std::vector<double>();
    return run;
  }

  /// By GPU. Drawn tokens are whole: a rank deals them out to its GPUs, and an odd one goes to one
  /// of the microbatches.
  std::vector<double> tokens_of(const Stage& stage) const {
    std::vector<double> tokens;
    for (int gpu = 0; gpu < fabric_.gpus; ++gpu) {
      const double share = costs_.routed_tokens(stage, trace_.gpus[gpu].batch);
      const int position = gpu % layout_.rank_gpus();
      const double drawn = rounding_[gpu - position];
      const double before = position * share + (stage.microbatch == 1 ? 1 - drawn : drawn);
      tokens.push_back(input_.routing->noisy ? std::floor(before + share) - std::floor(before)
                                             : share);
    }
    return tokens;
  }

  RoutedTokens& routed(const Stage& stage) {
    const auto [pass, is_new] = passes_.try_emplace({stage.layer, stage.microbatch, stage.draft});
    if (is_new) {
      pass->second =
          instance_.router_->route(routing_layer(instance_.design_.model, stage),
                                   input_.execution.movement, tokens_of(stage), instance_.random_);
    }
    return pass->second;
  }

  MessageInstance& instance_;
  const EngineClient* live_;
  std::uint64_t life_;
  const Layout& layout_;
  StepInput input_;
  const InstanceFabric& fabric_;
  StageCosts costs_;
  StepTrace trace_;
  bool streams_apart_;
  std::vector<std::array<int, 2>> settled_;  // by GPU and actor: the last stage whose end is known
  std::array<std::deque<Packing>, stage_kinds> packings_;  // by group
  std::vector<double> rounding_;
  std::map<std::tuple<int, int, int>, RoutedTokens> passes_;  // by layer, microbatch and draft
  std::map<std::pair<int, int>, std::unique_ptr<CollectiveRun>> collectives_;  // by stage and group
  Seconds start_ = now();
  int walking_ = 0;
};

MessageInstance::MessageInstance(InstanceDesign design, Wiring wiring, MessageDetail detail,
                                 Random random)
    : design_(std::move(design)),
      wiring_(std::move(wiring)),
      detail_(detail),
      random_(random),
      alarms_{std::vector<Alarm>(design_.layout.stage_gpus()),
              std::vector<Alarm>(design_.layout.stage_gpus())} {}

MessageInstance::~MessageInstance() = default;

StepTrace MessageInstance::step(StepInput input, const EngineClient* live) {
  if (!router_ || &router_->routing() != input.routing.get())
    router_.emplace(input.routing, design_.layout, design_.gpu.tile_rows);
  step_ = std::make_unique<Step>(*this, std::move(input), live);
  return step_->run();
}

}  // namespace epsim
