#include "policy/balancer.hpp"
#include "policy/balancers/minimum_finder.hpp"

namespace epsim {
namespace {

/// DeepSeek's balancers: evens out both parts of the work, by picking the target with the least
/// sum.
class LeastLoaded final : public Balancer {
 public:
  void observe(std::span<const Work> loads) override {
    load_.assign(loads.size(),
                 [&](std::size_t target) { return loads[target].size + loads[target].attention; });
  }

  void update(std::size_t target, Work load) override {
    load_.set(target, load.size + load.attention);
  }

  std::size_t choose(const Assignment& request) override {
    const std::size_t target = load_.least();
    load_.set(target, load_[target] + request.work.size + request.work.attention);
    return target;
  }

 private:
  MinimumFinder load_;
};

const RegisteredPolicy<Balancer, LeastLoaded> least_loaded("least_loaded");

}  // namespace
}  // namespace epsim
