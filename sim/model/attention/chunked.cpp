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

  std::vector<AttentionCore> prefill_cores(const AttentionSite& site) const override {
    return within_chunk(GroupedQueryAttention::prefill_cores(site));
  }

  std::vector<AttentionCore> decode_cores(const AttentionSite& site, int queries) const override {
    return within_chunk(GroupedQueryAttention::decode_cores(site, queries));
  }

 private:
  /// A query's keys are a sawtooth in its context S: all S in the first chunk C, and C / 2 on
  /// average after that. Two knees give both, as 3 min(S, C) - 2 min(S, 1.25 C).
  std::vector<AttentionCore> within_chunk(std::vector<AttentionCore> cores) const {
    cores.front().name = "chunked attention";
    cores.front().reach = {{1.0 * chunk_, 3}, {1.25 * chunk_, -2}};
    return cores;
  }

  int chunk_ = 0;
};

const RegisteredAttention<ChunkedAttention> chunked_attention("chunked");

}  // namespace
}  // namespace epsim
