#pragma once

#include <stdexcept>
#include <string>

namespace epsim {

/// A fault in a policy's code. It is no InputError, which a plan or a sweep would take to mean that
/// the fleet cannot exist.
[[noreturn]] inline void policy_failed(const char* kind, const std::string& name,
                                       const std::string& what) {
  throw std::runtime_error(std::string("the ") + kind + " '" + name + "' " + what);
}

/// Runs code that may be a user's, and names the policy in whatever that throws.
template <class Call>
decltype(auto) asking_policy(const char* kind, const std::string& name, Call&& call) {
  try {
    return call();
  } catch (const std::exception& error) {
    policy_failed(kind, name, std::string("threw an exception: ") + error.what());
  } catch (...) {
    policy_failed(kind, name, "threw something that is no std::exception");
  }
}

}  // namespace epsim
