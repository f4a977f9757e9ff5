// A plug-in with the fault that $FAULT names. Any other text is the name that it registers.
#include <cstdlib>
#include <epsim/plugin.hpp>

namespace {
using namespace epsim;

const char* const given = std::getenv("FAULT");
const std::string fault = given != nullptr ? given : "nothing";

class Faulty final : public InstanceBalancer {
 public:
  Faulty() {
    if (fault == "constructor") throw std::runtime_error("cannot be made");
  }
  void declare_settings(Settings& settings) override {
    settings.add(fault == "key" ? "policy" : "size", size_, values::integer(1, 9), "");
  }
  std::size_t choose(const RequestView& /*request*/,
                     std::span<const InstanceView> /*instances*/) override {
    return 0;
  }

 private:
  int size_ = fault == "default" ? 0 : 1;
};

[[maybe_unused]] const bool has_registered = [] {
  if (fault == "loading") throw std::runtime_error("cannot start");
  if (fault != "nothing") const RegisteredPolicy<InstanceBalancer, Faulty> faulty(fault.c_str());
  return true;
}();

}  // namespace
