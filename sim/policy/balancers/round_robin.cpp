#include "policy/balancer.hpp"

namespace epsim {
namespace {

/// Takes the open targets in turn, whatever their load.
class RoundRobin final : public Balancer {
 public:
  void observe(std::span<const Work> loads) override {
    open_.clear();
    for (const Work& load : loads) open_.push_back(load.size < closed_target.size);
  }

  void update(std::size_t target, Work load) override {
    open_[target] = load.size < closed_target.size;
  }

  std::size_t choose(const Assignment& /*request*/) override {
    while (!open_[next_ %= open_.size()]) ++next_;
    return next_++;
  }

 private:
  std::vector<bool> open_;
  std::size_t next_ = 0;
};

const RegisteredPolicy<Balancer, RoundRobin> round_robin("round_robin");

}  // namespace
}  // namespace epsim
