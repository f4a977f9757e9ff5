#pragma once

// A policy is one file. It derives from its kind's interface, declares any settings of its own, and
// enters itself under the name that a scenario uses:
//
//   const RegisteredPolicy<Balancer, RoundRobin> round_robin("round_robin");

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "config/values.hpp"

namespace epsim {

class Policy {
 public:
  virtual ~Policy() = default;
  virtual void declare_settings(Settings& /*settings*/) {}
};

using PolicyMaker = std::function<std::unique_ptr<Policy>()>;
using PolicyTable = std::map<std::string, PolicyMaker>;

// The program defines these two for each kind, so a plug-in cannot get tables of its own.
template <class Kind>
PolicyTable& policies_of();
template <class Kind>
void register_policy(const std::string& name, const PolicyMaker& make);

template <class Kind, std::derived_from<Kind> Implementation>
struct RegisteredPolicy {
  explicit RegisteredPolicy(const char* name) {
    register_policy<Kind>(name, [] { return std::make_unique<Implementation>(); });
  }
};

/// A policy as a scenario chooses it: `NAME`, or `{policy: NAME, ...}` with its own settings.
struct PolicyChoice {
  std::string name;
  std::string settings;  // as YAML; empty for its defaults

  bool operator==(const PolicyChoice&) const = default;
};

Value<PolicyChoice> policy_value(const PolicyTable& table);
std::unique_ptr<Policy> make_policy(const PolicyTable& table, const PolicyChoice& choice);

template <class Kind>
std::unique_ptr<Kind> make_policy(const PolicyChoice& choice) {
  return std::unique_ptr<Kind>(
      static_cast<Kind*>(make_policy(policies_of<Kind>(), choice).release()));
}

}  // namespace epsim
