#include "policy/view_balancer.hpp"

#include <fmt/core.h>

#include "policy/policy_failure.hpp"

namespace epsim {
namespace {

class ViewBalancer final : public Balancer {
 public:
  ViewBalancer(std::string name, std::unique_ptr<InstanceBalancer> policy)
      : name_(std::move(name)), policy_(std::move(policy)) {}

  void declare_settings(Settings& settings) override {
    policy_->declare_settings(settings);
    settings.add("rank_balancer", rank_balancer_,
                 values::one_of({"cache_aware", "least_loaded", "round_robin", "session"}),
                 "How requests are spread over an instance's ranks.");
  }

  void observe(std::span<const Work> loads) override {
    ranks().observe(loads);
    open_.clear();
    for (const Work& load : loads) open_.push_back(load.size < closed_target.size);
  }

  void close(std::size_t target) override {
    ranks().close(target);
    open_[target] = false;
  }

  std::size_t choose(const Assignment& request) override {
    if (request.view == nullptr) return ranks().choose(request);
    PoolView& view = *request.view;
    view.request.previous = request.previous;
    const std::size_t count = view.instances.size();
    for (std::size_t index = 0; index < count; ++index)
      view.instances[index].is_open = index < open_.size() && open_[index];
    const std::size_t chosen = asking_policy(
        "balancer", name_, [&] { return policy_->choose(view.request, view.instances); });
    if (chosen < count && view.instances[chosen].is_open) return chosen;
    policy_failed("balancer", name_,
                  fmt::format("chose instance {}, {}; it must return the index of one whose "
                              "is_open is true",
                              static_cast<std::ptrdiff_t>(chosen),  // so that -1 reads as -1
                              chosen < count ? "which is closed"
                                             : fmt::format("but the last is {}", count - 1)));
  }

  bool wants_cache_savings() const override { return ranks().wants_cache_savings(); }
  bool wants_views() const override { return true; }

 private:
  // Made at its first use, which comes after the settings have been read.
  Balancer& ranks() const {
    if (!ranks_) ranks_ = make_policy<Balancer>({rank_balancer_});
    return *ranks_;
  }

  std::string name_;
  std::unique_ptr<InstanceBalancer> policy_;
  std::string rank_balancer_ = "least_loaded";
  mutable std::unique_ptr<Balancer> ranks_;
  std::vector<bool> open_;
};

}  // namespace

std::unique_ptr<Balancer> view_balancer(const std::string& name,
                                        std::unique_ptr<InstanceBalancer> policy) {
  return std::make_unique<ViewBalancer>(name, std::move(policy));
}

}  // namespace epsim
