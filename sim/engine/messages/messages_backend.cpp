#include "engine/messages/messages_backend.hpp"

#include <map>
#include <utility>

namespace epsim {
namespace {

class MessagesBackend final : public Backend {
 public:
  MessagesBackend(const Platform& platform, std::vector<MessageDetail> detail, std::uint64_t seed)
      : platform_(platform), detail_(std::move(detail)), seed_(seed) {
    prepare_flows();
  }

  Seconds step(EngineClient& instance, const StepLoad& load, Seconds start) override {
    start_batch(instance, load, nullptr, [&instance, start](const Passage& passage) {
      instance.step_end = std::max(now(), start + (passage.end() - passage.start()));
    });
    return Seconds::infinite();
  }

  void pass(EngineClient& instance, const StepLoad& load, Seconds start, const Passage* ahead,
            Passage& passage) override {
    start_batch(instance, load, ahead, [&passage](const Passage& so_far) { passage = so_far; });
    passage.legs.assign(step_leg(instance.site.design->layout.pp), {});
    passage.legs.front().start = start;
  }

  bool has_actors() const override { return true; }

  Seconds transfer(KvPlace from, KvPlace to, Bytes bytes, Seconds start, EngineClient& receiver,
                   std::uint32_t ticket) override {
    const auto under_way = std::make_shared<int>();
    for_each_shard(from, to, bytes, [&](int from_gpu, int to_gpu, Bytes piece) {
      if (from_gpu == to_gpu) return;  // a GPU that has changed pools can be at both ends
      Flow& flow = unsent_.emplace_back(
          Flow{&way_between({platform_, from_gpu}, {platform_, to_gpu}), piece});
      ++*under_way;
      flow.on_end = [this, &receiver, ticket, under_way] {
        if (--*under_way > 0) return;
        arrived_.emplace_back(&receiver, ticket);
        news_.ring();
      };
    });
    if (*under_way == 0) return start;
    if (!std::exchange(has_courier_, true)) start_actor("KV transfers", [this] { carry(); });
    news_.ring();
    return Seconds::infinite();
  }

 private:
  /// `note` is called before each waking of the instance.
  void start_batch(EngineClient& instance, const StepLoad& load, const Passage* ahead,
                   MessagePipeline::Progress note) {
    MessagePipeline& pipeline = pipeline_of(instance);
    if (ahead != nullptr) pipeline.follow(*ahead);
    start_actor(instance.site.name(), [&pipeline, &instance, input = step_input_of(instance, load),
                                       note = std::move(note)] {
      pipeline.pass(input, [&](const Passage& passage) {
        note(passage);
        instance.wakeup.at_once();
      });
    });
  }

  MessagePipeline& pipeline_of(const EngineClient& instance) {
    const InstanceSite& site = instance.site;
    std::unique_ptr<MessagePipeline>& pipeline = instances_[{&instance, site.gpus.first}];
    if (pipeline && pipeline->is_cut_short())
      cut_short_.push_back(std::exchange(pipeline, nullptr));
    if (!pipeline) {
      pipeline = std::make_unique<MessagePipeline>(
          *site.design, InstancePorts(platform_, site.gpus), site.timer->fabric(),
          detail_[site.pool],
          Random(seed_, std::string("routed tokens in ") + role_name(site.role), site.slot),
          &instance);
    }
    return *pipeline;
  }

  // Starting a flow lets other actors run, which the caller of `transfer` does not expect.
  void carry() {
    while (true) {
      for (const auto& [receiver, ticket] : std::exchange(arrived_, {}))
        receiver->transfer_ended(ticket);
      start_flows(std::exchange(unsent_, {}));
      if (unsent_.empty() && arrived_.empty()) news_.wait_until();
    }
  }

  const Platform& platform_;
  std::vector<MessageDetail> detail_;
  std::uint64_t seed_;
  // By instance and first GPU, since one that starts again may do so elsewhere.
  std::map<std::pair<const EngineClient*, int>, std::unique_ptr<MessagePipeline>> instances_;
  std::vector<std::unique_ptr<MessagePipeline>> cut_short_;  // their actors and flows live on
  std::vector<Flow> unsent_;
  std::vector<std::pair<EngineClient*, std::uint32_t>> arrived_;
  Alarm news_;
  bool has_courier_ = false;
};

}  // namespace

StepInput step_input_of(const EngineClient& instance, const StepLoad& load) {
  const std::shared_ptr<StepModel>& timer = instance.site.timer;
  return {
      instance.rank_batches(), timer->execution(load), {timer, &timer->fabric()}, timer->routing()};
}

std::unique_ptr<Backend> make_messages_backend(Platform& platform,
                                               std::vector<MessageDetail> detail,
                                               std::uint64_t seed) {
  return std::make_unique<MessagesBackend>(platform, std::move(detail), seed);
}

}  // namespace epsim
