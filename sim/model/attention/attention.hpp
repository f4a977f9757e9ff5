#pragma once

// A kind of attention is one file in this folder. It declares its shapes, says what it caches, and
// lists its kernels. Parameter counts, memory, transfers and both engines' times follow from that.

#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/values.hpp"
#include "model/formats.hpp"
#include "model/kernel_family.hpp"

namespace epsim {

/// How a recurrent layer stores its state.
enum class StateFormat { fp32, bf16 };
inline Value<StateFormat> state_format_value() {
  return values::choice<StateFormat>({{"fp32", StateFormat::fp32}, {"bf16", StateFormat::bf16}});
}

/// What a layer needs to know of its model and layout. Every size in this file is for one of the
/// `tp` GPUs that split the layer's heads.
struct AttentionSite {
  int hidden = 0;
  int tp = 1;
  Precision kv = Precision::bf16;
  std::optional<StateFormat> state;  // in place of the layer's own
};

/// What one layer keeps for a request.
struct LayerCache {
  Bytes per_token;
  Bytes state;             // fixed, whatever the context's length
  Bytes per_window_token;  // for only the last `window` tokens
  int window = 0;

  bool is_recurrent() const { return state > Bytes{} && window == 0; }
};

/// What one GPU passes to the others that split a prompt or a context with it, for one token.
struct ContextTraffic {
  double layers = 0;  // 1 if this one can be split so
  Bytes entry;        // what they need to cache the token
  Bytes query;        // these three are of its own heads
  Bytes output;
  double heads = 0;
  /// A prompt fetches the entries that it attends to, since it must expand them. Otherwise its
  /// queries go to the entries, as a decoding request's do.
  bool gathers_prefix = false;
};

/// The tokens of one pass through a layer.
struct AttentionBatch {
  double tokens = 0;
  /// How many of them are decoded; unset if no decode kernel runs.
  std::optional<double> decode_tokens;
};

/// Receives the kernels around core attention, whose times depend only on the number of tokens.
class KernelList {
 public:
  virtual ~KernelList() = default;
  /// [rows, k] times a weight matrix [k, n].
  virtual void projection(const char* name, double rows, double n, double k, WeightPart part) = 0;
  /// A batched product: each of `groups` has its own [k, n] matrix.
  virtual void per_group(const char* name, double groups, double rows, double n, double k,
                         WeightPart part) = 0;
  /// A kernel that only reads and writes `traffic`.
  virtual void small(const char* name, Bytes traffic) = 0;
  virtual void norm(const char* name, Bytes traffic) { small(name, traffic); }
  /// A projection of a latent vector to its heads.
  virtual void up_projection(const char* name, double rows, double n, double k, WeightPart part) {
    projection(name, rows, n, k, part);
  }
  /// Quantises the input of a product, if the part's format needs that.
  virtual void cast(double values, WeightPart part) = 0;
  /// Adds up a few numbers a token over the GPUs that split the heads.
  virtual void sum_over_heads(const char* /*name*/) {}
};

inline constexpr double no_knee = std::numeric_limits<double>::infinity();

/// How many KV entries a query attends to: `share` x min(S, `knee`) for a context of S tokens. The
/// knee is the context length at which the work stops growing, such as a sliding window or a top-k.
struct Reach {
  double knee = no_knee;
  double share = 1;
};

/// A kernel whose work depends on the contexts.
///
/// Its work is counted in pairs. In prefill a pair is one query with one KV entry. In decode it is
/// all of a request's queries, draft tokens included, with one KV entry.
struct AttentionCore {
  const char* name = "core attention";
  KernelFamily family = KernelFamily::prefill_attention;
  /// A query attends to the sum of these. If the list is empty, as in linear attention, it reads a
  /// single entry: its request's recurrent state.
  std::vector<Reach> reach{Reach{}};
  Flops per_pair;
  double scores_per_pair = 0;  // each goes through a softmax or a selection
  Bytes per_entry;
  double tiles_per_query = 0;  // blocks of work that an SM must set up
  double rereads = 0;          // extra reads of each entry, by the tiles after the first
  bool is_quantised = false;   // its operands are narrower than BF16
};

/// The rows of a tile in attention kernels.
inline constexpr double prefill_tile_rows = 128;
inline constexpr double latent_tile_rows = 64;

inline double in_whole_tiles(double rows, double tile) { return tile * std::ceil(rows / tile); }

class Attention {
 public:
  virtual ~Attention() = default;
  virtual void declare_shapes(Settings& settings) = 0;
  /// Throws a SettingError for shapes that do not go together.
  virtual void check() const {}

  virtual int heads() const = 0;
  /// The parts into which the cache can be split. Beyond that many GPUs, each part is replicated.
  virtual int cache_heads() const = 0;
  /// Weights that are not matrices.
  virtual double norm_parameters() const { return 0; }
  virtual LayerCache cache(const AttentionSite& site) const = 0;
  virtual ContextTraffic context_traffic(const AttentionSite& /*site*/) const { return {}; }

  // The kernels before and after core attention. When `decode_tokens` is set, the two together must
  // list each weight matrix exactly once, because parameters are counted from these lists.
  virtual void before_core(KernelList& kernels, const AttentionSite& site,
                           const AttentionBatch& batch) const = 0;
  virtual void after_core(KernelList& kernels, const AttentionSite& site,
                          const AttentionBatch& batch) const = 0;
  /// What must be done to each cached token before a prompt can attend to it.
  virtual void expand_cache(KernelList& /*kernels*/, const AttentionSite& /*site*/,
                            double /*kv_tokens*/) const {}

  virtual std::vector<AttentionCore> prefill_cores(const AttentionSite& site) const = 0;
  virtual std::vector<AttentionCore> decode_cores(const AttentionSite& site, int queries) const = 0;

 protected:
  double local_heads(const AttentionSite& site) const {
    return static_cast<double>(heads()) / site.tp;
  }
  int local_cache_heads(const AttentionSite& site) const {
    return (cache_heads() + site.tp - 1) / site.tp;
  }
};

/// The attention of some of a model's layers.
struct AttentionLayer {
  std::string name;
  std::string kind;
  std::shared_ptr<Attention> shapes;

  const Attention* operator->() const { return shapes.get(); }
  bool operator==(const AttentionLayer& other) const;
};

/// One map of shapes, or a list of named ones.
Value<std::vector<AttentionLayer>> attention_value();

/// The names that `kind` may have.
std::vector<std::string> attention_kinds();

Value<int> shape_value(int least = 1);

void register_attention(const char* kind, std::function<std::shared_ptr<Attention>()> make);

template <class Kind>
struct RegisteredAttention {
  explicit RegisteredAttention(const char* kind) {
    register_attention(kind, [] { return std::make_shared<Kind>(); });
  }
};

}  // namespace epsim
