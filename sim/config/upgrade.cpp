#include "config/upgrade.hpp"

#include <utility>

#include "core/text.hpp"

namespace epsim {
namespace {

void rename_key(Node& root, const std::string& old_key, const std::string& new_key) {
  const Node* value = root.find(old_key);
  if (value == nullptr) return;
  if (root.find(new_key) != nullptr)
    throw InputError(value->where, old_key + " is also given as " + new_key, "keep one");
  set_value(root, new_key, *value);
  erase_key(root, old_key);
}

/// A profile once had only a latency for its collectives, which otherwise achieved what its
/// normal-mode combine did.
void add_collectives(Node& own, const Node& base) {
  for (const std::string fit : {"kernels.all_reduce.", "kernels.all_gather."}) {
    for (const auto& [key, stand_in] : {std::pair{"latency", "kernels.all_reduce.latency"},
                                        {"nic", "normal.combine.nic"},
                                        {"nvlink", "normal.combine.nvlink"}}) {
      const bool is_given = own.find(fit + key) != nullptr || base.find(fit + key) != nullptr;
      if (!is_given && own.find(stand_in) != nullptr)
        set_value(own, fit + key, *own.find(stand_in));
    }
  }
}

/// All kinds of attention once had the same keys, and gave 0 for those that they lacked.
void drop_zero_shapes(Node& own, Node& base) {
  const Node* attention = own.find("attention");
  if (attention == nullptr) return;
  const bool is_list = attention->kind == Node::Kind::list;
  for (std::size_t layer = 0; layer < (is_list ? attention->children.size() : 1); ++layer) {
    const std::string shapes = is_list ? "attention." + std::to_string(layer) + "." : "attention.";
    for (const char* key : {"kv_heads", "q_rank", "kv_rank", "rope_size", "window"}) {
      const Node* value = own.find(shapes + key);
      if (value == nullptr || parse_number(value->text) != 0) continue;
      erase_key(own, shapes + key);
      erase_key(base, shapes + key);
    }
  }
}

}  // namespace

void upgrade(StoredFile kind, Node& own, Node& base) {
  if (kind == StoredFile::model) drop_zero_shapes(own, base);
  if (kind != StoredFile::profile && kind != StoredFile::profile_changes) return;
  rename_key(own, "all_reduce_latency", "kernels.all_reduce.latency");
  if (kind == StoredFile::profile) add_collectives(own, base);
  // The fits of DeepEP's exchanges were once beside its other keys, and not with the kernels.
  for (const std::string mode : {"normal", "low_latency"}) {
    rename_key(own, mode + ".dispatch", "kernels." + mode + "_dispatch");
    rename_key(own, mode + ".combine", "kernels." + mode + "_combine");
  }
}

}  // namespace epsim
