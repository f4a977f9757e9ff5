#pragma once

#include <span>
#include <vector>

#include "step/collective.hpp"

namespace epsim {

/// The GPUs `first`, `first + stride` and so on.
struct GpuSet {
  int first = 0;
  int stride = 1;
  int count = 1;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int i = 0; i < count; ++i) visit(first + i * stride);
  }
};

/// All the copies that one GPU sends to another in one collective.
struct Message {
  int from = 0;
  int to = 0;
  const Route* route = nullptr;
  /// Who cannot go on without it: the receiver, and those to which the receiver passes it on.
  GpuSet awaited_by;
};

/// The messages that a collective can have among the GPUs of a group. They are the same in every
/// layer, and only their sizes differ.
class MessageList {
 public:
  MessageList(const InstanceFabric& fabric, const Collective& collective, GpuRange group);

  /// In order of sender.
  const std::vector<Message>& messages() const { return messages_; }
  /// Of each message. `copies` has, for each GPU of the group, how many of its tokens are for each
  /// of the collective's targets.
  std::vector<Bytes> sizes(std::span<const double> copies) const;

 private:
  struct Term {
    std::uint32_t copies = 0;  // these two are indices
    std::uint32_t message = 0;
  };

  std::vector<Message> messages_;
  std::vector<Term> terms_;
  Bytes copy_size_;
};

}  // namespace epsim
