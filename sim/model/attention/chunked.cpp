#include "config/values.hpp"
#include "model/attention/gqa.hpp"

namespace epsim {
namespace {

/// Llama 4's local attention: the context is cut into chunks, and a query sees only its own. The
/// engines keep the KV of the earlier ones all the same, unless they are told otherwise.
class ChunkedAttention final : public GroupedQueryAttention {
 public:
  void declare_shapes(Settings& settings) override {
    GroupedQueryAttention::declare_shapes(settings);
    settings.require("chunk", chunk_, values::integer(1, 1 << 20), "Tokens in a chunk.");
  }

 private:
  /// A query's keys are a sawtooth in its context S: all S in the first chunk C, and C / 2 on
  /// average after that. Two knees give both, as 3 min(S, C) - 2 min(S, 1.25 C).
  AttentionCore limited(AttentionCore core) const override {
    core.name = "chunked attention";
    core.reach = {{1.0 * chunk_, 3}, {1.25 * chunk_, -2}};
    return core;
  }

  int chunk_ = 0;
};

const RegisteredAttention<ChunkedAttention> chunked_attention("chunked");

}  // namespace
}  // namespace epsim
