#pragma once

#include <span>
#include <vector>

#include "engine/messages/packing.hpp"
#include "engine/simgrid/actors.hpp"

namespace epsim {

/// How a collective went for one GPU, in simulated time.
struct Delivery {
  Seconds flowing;  // if it forwards, the end of the barrier and the notification
  Seconds end;
  Bytes sent;
  Bytes received;
  int last_sender = 0;
};

/// One collective among one group of GPUs, as flows on the platform's links. A flow starts when
/// half of its bytes are ready.
class CollectiveRun {
 public:
  /// `copies` are as for MessageList::sizes, and `most_tokens` is what the busiest sender routes.
  /// `alarms` are by GPU.
  CollectiveRun(const Packing& packing, std::span<Alarm> alarms, std::span<const double> copies,
                double most_tokens);

  /// For an instance that no other shares links with. A GPU waits for all that the others send out
  /// of their NICs, so a link further on that is less busy than the median NIC holds nobody up.
  /// Unless a KV transfer is on it, what crosses only such links then needs no flow.
  void leave_out_slack();

  /// Sends the GPU's copies, and blocks until it is known when those for it arrive, which may be a
  /// latency ahead.
  Delivery take_part(int gpu);

  /// Whether every GPU has left `take_part`.
  bool is_over() const { return left_ == packing_.group().count; }
  /// What crosses each of the fabric's links.
  const std::vector<Bytes>& carried() const { return carried_; }

 private:
  /// What a parcel holds this time.
  struct Load {
    Bytes bytes;
    Bytes ready;
    Bytes largest_share;
    int largest_sender = 0;
    bool needs_flow = false;  // until it has one
  };

  struct Receiver : Delivery {
    int missing = 1;  // parcels, and the word that all senders have begun
  };

  void send(int first_gpu, int end_gpu);
  Flow flow_of(int parcel);
  void arrive(int gpu, Seconds time, int sender);

  const Packing& packing_;
  std::span<Alarm> alarms_;
  Seconds notify_;
  std::vector<Bytes> shares_;
  std::vector<Load> loads_;  // by parcel
  std::vector<Receiver> receivers_;
  std::vector<Bytes> carried_;
  Seconds flowing_;
  int joined_ = 0;
  int left_ = 0;
};

}  // namespace epsim
