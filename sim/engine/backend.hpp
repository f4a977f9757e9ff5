#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "engine/agenda.hpp"
#include "engine/simgrid/platform.hpp"
#include "metrics/pool_role.hpp"
#include "metrics/pool_set.hpp"
#include "step/step_model.hpp"

namespace epsim {

/// The GPUs of one attention rank, as they hold a request's KV.
struct KvPlace {
  // Every request carries one, and a second word would cost 3% of a run.
  std::int64_t first_gpu : 17 = 0;
  std::int64_t gpus : 13 = 1;
  std::int64_t shards : 9 = 1;  // different pieces; a GPU beyond these has a replica of one
  // In a pipeline, each stage holds the KV of its own layers.
  std::int64_t stages : 9 = 1;
  std::int64_t stage_distance : 16 = 0;  // in GPUs

  /// The GPU that holds one of so many equal parts of the layers, and of their KV.
  int gpu_of(int part, int parts, int piece, int pieces) const {
    return static_cast<int>(first_gpu + part * stages / parts * stage_distance +
                            piece * gpus / pieces);
  }
};

/// Calls `send(from_gpu, to_gpu, bytes)` for each piece in which a KV cache moves. The pieces leave
/// and arrive through the ports of the GPUs that hold them, all at once.
template <class Send>
void for_each_shard(KvPlace from, KvPlace to, Bytes bytes, const Send& send) {
  const int pieces = std::max<int>(from.shards, to.shards);
  const int parts = std::max<int>(from.stages, to.stages);
  for (int part = 0; part < parts; ++part) {
    for (int piece = 0; piece < pieces; ++piece) {
      send(from.gpu_of(part, parts, piece, pieces), to.gpu_of(part, parts, piece, pieces),
           bytes / (parts * pieces));
    }
  }
}

/// Where an instance stands. It may get other GPUs each time that its slot is used.
struct InstanceSite {
  Role role = Role::colocated;
  int slot = 0;
  InstanceGpus gpus;
  const InstanceDesign* design = nullptr;
  std::shared_ptr<StepModel> timer;  // for its fabric as it is now
  PoolId pool = 0;
  std::string pool_name;

  /// Such as "decode-3".
  std::string name() const { return name_of(pool_name, slot); }
  static std::string name_of(const std::string& pool, int slot) {
    return pool + "-" + std::to_string(slot);
  }
};

/// What an engine sees of an instance.
class EngineClient {
 public:
  EngineClient(InstanceSite where, Agenda& agenda) : site(std::move(where)), wakeup(agenda) {}
  virtual ~EngineClient() = default;

  /// Each rank's batch in the current step.
  virtual std::vector<RankBatch> rank_batches() const = 0;
  /// A transfer to it, whose end could not be foreseen, has ended.
  virtual void transfer_ended(std::uint32_t ticket) = 0;

  InstanceSite site;
  Wakeup wakeup;
  /// When the current step or stride ends; infinite until the engine knows.
  Seconds step_end;
  /// Counts the times that it was emptied, so that an engine can tell that a step was cut short.
  std::uint64_t life = 0;
};

/// How time passes for steps and KV transfers: all that differs between the engines in a run.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Starts a step at `start`, the present, without blocking. Returns when it will end, or else
  /// infinity, and then later sets the instance's `step_end` and wakes it.
  virtual Seconds step(EngineClient& instance, const StepLoad& load, Seconds start) = 0;
  /// The same for a pipeline, whose first stage must be free. It fills `passage` in, or else leaves
  /// its times infinite and wakes the instance as it learns them. `ahead` is as in Passage::plan.
  virtual void pass(EngineClient& instance, const StepLoad& load, Seconds start,
                    const Passage* ahead, Passage& passage) = 0;
  /// Whether a step takes exactly what the instance's timer says, so that several can be summed.
  virtual bool follows_timers() const { return false; }
  /// Whether it runs actors of its own.
  virtual bool has_actors() const { return false; }

  /// Starts a transfer without blocking. Returns when it will end, or else infinity, and then
  /// tells `receiver` at its end.
  virtual Seconds transfer(KvPlace from, KvPlace to, Bytes bytes, Seconds start,
                           EngineClient& receiver, std::uint32_t ticket) = 0;
};

using BackendFactory = std::function<std::unique_ptr<Backend>(Platform&)>;

/// Steps that take what their timers say, and transfers that queue at each port.
std::unique_ptr<Backend> make_fast_backend(Platform& platform);

/// `backend` from `start` on. Before that it is the fast one, since a warm-up is many steps.
std::unique_ptr<Backend> warmed_up_fast(std::unique_ptr<Backend> backend, Platform& platform,
                                        Seconds start);

}  // namespace epsim
