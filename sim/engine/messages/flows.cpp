#include "engine/messages/flows.hpp"

#include <tsl/robin_map.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "core/random.hpp"
#include "engine/simgrid/actors.hpp"
#include "engine/simgrid/platform.hpp"
#include "engine/simgrid/simgrid.hpp"

namespace epsim {
namespace {

/// Addresses end in zeros, and the table looks only at a hash's last bits.
struct AddressHash {
  std::size_t operator()(const void* address) const {
    return mix_bits(std::bit_cast<std::uintptr_t>(address));
  }
};

/// Runs flows that no actor waits on, and hears of their ends by SimGrid's signal.
///
/// SimGrid 3.32 gives that signal only for communications that its own main loop started. That
/// loop runs the handlers of signals, so an actor has flows started by touching a host's speed.
class FlowRunner {
 public:
  FlowRunner() : doorbell_(s4u::Host::by_name(link_end_name(0))) {
    s4u::Host::on_speed_change_cb([this](const s4u::Host& /*host*/) {
      for (Flow& flow : std::exchange(waiting_, {})) start(flow);
    });
    s4u::Comm::on_completion_cb([this](const auto& comm) { end(&comm); });
  }

  void start_all(std::vector<Flow> flows) {
    ended_.clear();
    waiting_.insert(waiting_.end(), std::make_move_iterator(flows.begin()),
                    std::make_move_iterator(flows.end()));
    doorbell_->set_pstate(0);
  }

  bool has_unbundled(PlatformLink link) const {
    const auto flows = unbundled_.find(link);
    return flows != unbundled_.end() && flows->second > 0;
  }

 private:
  struct Running {
    s4u::CommPtr comm;
    std::function<void()> on_end;
    const Way* unbundled_way = nullptr;
  };

  /// SimGrid takes no weight for a flow. So beside a flow that is not a bundle, which is mostly a
  /// KV transfer, a bundle goes in as many pieces as have its weight.
  long pieces_of(const Flow& flow) const {
    constexpr long most_pieces = 16;  // which leave a transfer across leaves 2% of the link
    if (flow.bundled_weight == 0 || !has_unbundled(flow.way->links.front())) return 1;
    return std::clamp(std::lround(flow.bundled_weight * flow.way->latency.value), 1L, most_pieces);
  }

  void start(Flow& flow) {
    const long pieces = pieces_of(flow);
    if (pieces == 1) return send(flow, flow.bytes, std::move(flow.on_end));
    const auto on_each = [left = std::make_shared<long>(pieces), last = std::move(flow.on_end)] {
      if (--*left == 0) last();
    };
    for (long piece = 0; piece < pieces; ++piece)
      send(flow, flow.bytes / static_cast<double>(pieces), on_each);
  }

  void send(const Flow& flow, Bytes bytes, std::function<void()> on_end) {
    const Way* const unbundled = flow.bundled_weight == 0 ? flow.way : nullptr;
    count(unbundled, 1);
    const s4u::CommPtr comm = s4u::Comm::sendto_async(flow.way->from, flow.way->to,
                                                      std::max(1LL, std::llround(bytes.value)));
    running_.emplace(comm.get(), Running{comm, std::move(on_end), unbundled});
  }

  void end(const s4u::Activity* comm) {
    const auto entry = running_.find(comm);
    if (entry == running_.end()) return;
    Running ended = std::move(entry.value());
    running_.erase(entry);
    ended_.push_back(std::move(ended.comm));
    count(ended.unbundled_way, -1);
    ended.on_end();
    flush_deferred();
  }

  void count(const Way* way, int change) {
    if (way == nullptr) return;
    for (s4u::Link* const link : way->links) unbundled_[link] += change;
  }

  s4u::Host* doorbell_;
  std::vector<Flow> waiting_;
  tsl::robin_map<const s4u::Activity*, Running, AddressHash> running_;
  std::vector<s4u::CommPtr> ended_;  // SimGrid still uses them after the signal
  tsl::robin_map<PlatformLink, int, AddressHash>
      unbundled_;  // the flows on each link that are no bundles
};

FlowRunner& flow_runner() {
  static auto* const runner = new FlowRunner;  // lives as long as the engine, which is never freed
  return *runner;
}

}  // namespace

void prepare_flows() { flow_runner(); }

bool has_unbundled_flow(PlatformLink link) { return flow_runner().has_unbundled(link); }

void start_flows(std::vector<Flow> flows) {
  if (!flows.empty()) flow_runner().start_all(std::move(flows));
}

}  // namespace epsim
