#include "engine/backend.hpp"
#include "engine/fast/port_clocks.hpp"

namespace epsim {
namespace {

class FastBackend final : public Backend {
 public:
  explicit FastBackend(const Platform& platform) : ports_(platform) {}

  Seconds step(EngineClient& instance, const StepLoad& load, Seconds start) override {
    return start + instance.site.timer->time(load);
  }

  void pass(EngineClient& instance, const StepLoad& load, Seconds start, const Passage* ahead,
            Passage& passage) override {
    passage.plan(instance.site.timer->legs(load), start, ahead);
  }

  bool follows_timers() const override { return true; }

  Seconds transfer(KvPlace from, KvPlace to, Bytes bytes, Seconds start, EngineClient& /*receiver*/,
                   std::uint32_t /*ticket*/) override {
    if ((from.shards | to.shards | from.stages | to.stages) == 1) [[likely]]
      return ports_.transfer(from.first_gpu, to.first_gpu, bytes, start);
    Seconds end;
    for_each_shard(from, to, bytes, [&](int from_gpu, int to_gpu, Bytes piece) {
      end = std::max(end, ports_.transfer(from_gpu, to_gpu, piece, start));
    });
    return end;
  }

 private:
  PortClocks ports_;
};

class WarmedUpFast final : public Backend {
 public:
  WarmedUpFast(std::unique_ptr<Backend> backend, const Platform& platform, Seconds start)
      : fast_(platform), own_(std::move(backend)), start_(start) {}

  Seconds step(EngineClient& instance, const StepLoad& load, Seconds start) override {
    return at(start).step(instance, load, start);
  }

  void pass(EngineClient& instance, const StepLoad& load, Seconds start, const Passage* ahead,
            Passage& passage) override {
    at(start).pass(instance, load, start, ahead, passage);
  }
  bool has_actors() const override { return own_->has_actors(); }

  Seconds transfer(KvPlace from, KvPlace to, Bytes bytes, Seconds start, EngineClient& receiver,
                   std::uint32_t ticket) override {
    return at(start).transfer(from, to, bytes, start, receiver, ticket);
  }

 private:
  Backend& at(Seconds time) { return time < start_ ? fast_ : *own_; }

  FastBackend fast_;
  std::unique_ptr<Backend> own_;
  Seconds start_;
};

}  // namespace

std::unique_ptr<Backend> warmed_up_fast(std::unique_ptr<Backend> backend, Platform& platform,
                                        Seconds start) {
  if (start == Seconds{} || backend->follows_timers()) return backend;
  return std::make_unique<WarmedUpFast>(std::move(backend), platform, start);
}

std::unique_ptr<Backend> make_fast_backend(Platform& platform) {
  return std::make_unique<FastBackend>(platform);
}

}  // namespace epsim
