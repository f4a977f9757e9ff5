#include "policy/view_balancer.hpp"

#include <fmt/core.h>

#include "policy/front_balancer.hpp"
#include "policy/policy_failure.hpp"

namespace epsim {
namespace {

class ViewBalancer final : public FrontBalancer {
 public:
  ViewBalancer(std::string name, std::unique_ptr<InstanceBalancer> policy)
      : name_(std::move(name)), policy_(std::move(policy)) {}

  void declare_settings(Settings& settings) override {
    policy_->declare_settings(settings);
    FrontBalancer::declare_settings(settings);
  }

  std::size_t choose(const Assignment& request) override {
    PoolView& view = *request.view;
    view.request.previous = request.previous;
    const std::size_t count = view.instances.size();
    for (std::size_t index = 0; index < count; ++index)
      view.instances[index].is_open = index < targets() && is_open(index);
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

  bool wants_views() const override { return true; }

 private:
  std::string name_;
  std::unique_ptr<InstanceBalancer> policy_;
};

}  // namespace

std::unique_ptr<Balancer> view_balancer(const std::string& name,
                                        std::unique_ptr<InstanceBalancer> policy) {
  return std::make_unique<ViewBalancer>(name, std::move(policy));
}

}  // namespace epsim
