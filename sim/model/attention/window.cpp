#include "config/values.hpp"
#include "model/attention/gqa.hpp"

namespace epsim {
namespace {

/// Grouped-query attention over only the last tokens.
class SlidingWindowAttention final : public GroupedQueryAttention {
 public:
  void declare_shapes(Settings& settings) override {
    GroupedQueryAttention::declare_shapes(settings);
    settings.require("window", window_, values::integer(1, 1 << 20), "Tokens attended to.");
  }

  LayerCache cache(const AttentionSite& site) const override {
    return {.per_window_token = GroupedQueryAttention::cache(site).per_token, .window = window_};
  }

 private:
  AttentionCore limited(AttentionCore core) const override {
    core.name = "window attention";
    core.reach = {{static_cast<double>(window_)}};
    return core;
  }

  int window_ = 0;
};

const RegisteredAttention<SlidingWindowAttention> sliding_window_attention("window");

}  // namespace
}  // namespace epsim
