#include "prefix/prefix_tree.hpp"

#include <bit>

namespace epsim {
namespace {

std::uint32_t folded(std::uint64_t id) {
  return static_cast<std::uint32_t>(id) + static_cast<std::uint32_t>(id >> 32) * 0x9E3779B1U;
}

}  // namespace

PrefixTree::Place PrefixTree::add(std::span<const std::uint64_t> ids, Place from,
                                  std::uint16_t kind) {
  while (!ids.empty()) {
    // Follow the branch as far as it agrees.
    std::vector<std::uint32_t>* own = from.blocks > 0 ? &ids_[from.branch] : nullptr;
    bool is_at_end = false;
    if (own != nullptr) {
      const auto rest = std::span(*own).subspan(from.blocks - forks_[from.branch].blocks);
      const auto agreed = static_cast<std::uint32_t>(
          std::ranges::mismatch(ids, rest, {}, folded).in1 - ids.begin());
      from.blocks += agreed;
      ids = ids.subspan(agreed);
      is_at_end = agreed == rest.size();
      if (ids.empty()) break;
    }
    // No branch leaves another at its end, since that one would have grown instead.
    if (!is_at_end) {
      const std::uint64_t fork =
          mix_bits(from.blocks > 0 ? std::bit_cast<std::uint64_t>(from) : kind);
      const auto [child, is_new] = children_.try_emplace(mix_bits(fork + ids.front()), branches());
      if (!is_new) {
        from = {child->second, from.blocks + 1};
        ids = ids.subspan(1);
        continue;
      }
      forks_.push_back(from);
      from.branch = child->second;
      own = &ids_.emplace_back();
    }
    own->resize(own->size() + ids.size());
    std::ranges::transform(ids, own->end() - std::ssize(ids), folded);
    blocks_ += ids.size();
    from.blocks += ids.size();
    break;
  }
  return from;
}

void PrefixTree::finish() {
  ids_ = decltype(ids_)();
  children_ = decltype(children_)();
}

void PrefixTree::path_to(Place place, std::uint32_t block_tokens, std::vector<Branch>& path) const {
  path.clear();
  for (; place.blocks > 0; place = forks_[place.branch])
    path.push_back({place.branch, place.blocks * block_tokens});
  std::ranges::reverse(path);
}

PrefixTree::Place PrefixTree::back_to(Place place, std::uint32_t blocks) const {
  if (blocks >= place.blocks) return place;
  while (blocks > 0 && forks_[place.branch].blocks >= blocks) place = forks_[place.branch];
  return {place.branch, blocks};
}

}  // namespace epsim
