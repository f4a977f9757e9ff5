#include "prefix/prefix_cache.hpp"

#include <cmath>
#include <utility>

namespace epsim {

PrefixCache::PrefixCache(const Options& options)
    : capacity_(options.capacity),
      block_(options.block),
      snapshot_list_(options.has_snapshot_pool ? 1 : kv_list),
      pieces_{{}, {.older = 1, .newer = 1}},
      max_branches_(options.max_branches) {}

std::uint32_t PrefixCache::leading(Prefix prefix, std::uint32_t Held::*end) const {
  std::uint32_t matched = 0;
  for (const Branch& branch : prefix.branches) {
    const std::uint32_t to = in_blocks(std::min(branch.end, prefix.tokens));
    if (to == matched) continue;
    const auto entry = held_.find(branch.id);
    if (entry == held_.end()) break;
    matched = std::min(entry->second.*end, to);
    if (matched < to) break;
  }
  return matched;
}

void PrefixCache::insert(Prefix prefix, double unnamed) {
  if (capacity_ < block_) return;
  add_dead(kv_list, unnamed);
  use(prefix, 0, 0);
  shrink_to(capacity_);
  while (held_.size() > max_branches_ && pieces_[kv_list].newer != kv_list) {
    overflowed_ = true;
    evict_from(pieces_[kv_list].newer, std::numeric_limits<double>::infinity());
  }
}

std::uint32_t PrefixCache::refresh(Prefix prefix) {
  const std::uint32_t matched = match(prefix);
  use(prefix.first(matched), 0, 0);
  return matched;
}

void PrefixCache::unpin(Prefix prefix, double unnamed) {
  add_dead(kv_list, unnamed);
  use(prefix, 0, -1);
}

// From the last branch to the first, so that a prompt's start is its newest part.
void PrefixCache::use(Prefix prefix, std::uint32_t from, int pins) {
  from = in_blocks(from);
  std::uint32_t to = in_blocks(prefix.tokens);
  for (std::size_t index = prefix.branches.size(); to > from && index-- > 0;) {
    const std::uint32_t start = in_blocks(prefix.start_of(index));
    if (start >= to) continue;
    use_branch(prefix.branches[index].id, start, std::max(start, from), to, pins);
    to = start;
  }
}

// Walks the branch's pieces up to `to`, cutting them at `from` and `to`. Each between those gets
// `pins` more, and joins the one before if they then have as many. So what is left without pins
// becomes a single piece, the newest, and a chain is only as long as the branch has forks in use.
void PrefixCache::use_branch(std::uint64_t branch, std::uint32_t start, std::uint32_t from,
                             std::uint32_t to, int pins) {
  auto [entry, is_new] = held_.try_emplace(branch, Held{start, start});
  if (is_new && listing_.directory != nullptr) listing_.directory->add(branch, listing_.holder);
  Held& held = entry.value();
  reserve_pieces(3);  // so that `link` stays valid
  Index* link = &held.kv;
  Piece* before = nullptr;
  for (std::uint32_t at = start; at < to;) {
    const std::uint32_t limit = at < from ? from : to;
    if (*link == 0) {
      *link = make({branch, at, limit});
      tokens_[kv_list] += limit - at;
      held.end = limit;
    } else if (Piece& whole = pieces_[*link]; whole.to > limit) {
      whole.from = limit;  // the far part keeps its place in the list
      *link = make({branch, at, limit, *link, 0, 0, whole.pins});
    }
    const Index index = *link;
    Piece& piece = pieces_[index];
    const double length = piece.to - at;
    const bool is_used = at >= from;
    at = piece.to;
    if (is_used) {
      if (piece.pins == 0) unlink(index);
      (piece.pins == 0 ? tokens_[kv_list] : shared_tokens_) -=
          piece.pins == 0 ? length : length * (piece.pins - 1);
      piece.pins += pins;
      (piece.pins == 0 ? tokens_[kv_list] : shared_tokens_) +=
          piece.pins == 0 ? length : length * (piece.pins - 1);
      held.pinned_end =
          piece.pins > 0 ? std::max(held.pinned_end, at) : std::min(held.pinned_end, piece.from);
    }
    if (before != nullptr && before->pins == piece.pins) {
      before->to = at;
      *link = piece.next;
      free(index);
      continue;
    }
    if (piece.pins == 0) link_newest(kv_list, index);
    before = &piece;
    link = &piece.next;
  }
}

void PrefixCache::add_snapshots(Prefix prefix, std::uint32_t from, double size,
                                double size_per_token) {
  std::uint32_t to = match(prefix);
  if (to < from) return;
  for (std::size_t index = prefix.branches.size(); to > 0 && index-- > 0;) {
    const std::uint32_t start = in_blocks(prefix.start_of(index));
    if (start >= to) continue;
    const std::uint32_t first = std::max(start, from);
    reserve_pieces(1);
    Index* link = &held_.find(prefix.branches[index].id).value().snapshots;
    const auto is_further = [&](const Piece& other) {
      return std::pair(other.to, other.from) > std::pair(to, first);
    };
    while (*link != 0 && is_further(pieces_[*link])) link = &pieces_[*link].next;
    if (*link == 0 || pieces_[*link].to != to || pieces_[*link].from != first) {
      *link = make({prefix.branches[index].id, first, to, *link});
      pieces_[*link].snapshot_size = size + size_per_token * (to - first);
      tokens_[snapshot_list_] += pieces_[*link].snapshot_size;
    }
    unlink(*link);
    link_newest(snapshot_list_, *link);
    if (from >= start) break;
    to = start;
    size = 0;
  }
  shrink_to(capacity_);
}

std::uint32_t PrefixCache::last_snapshot(Prefix prefix) const {
  for (std::size_t index = prefix.depth(); index-- > 0;) {
    const std::uint32_t limit = in_blocks(prefix.end_of(index));
    const auto entry = held_.find(prefix.branches[index].id);
    if (entry == held_.end() || limit <= in_blocks(prefix.start_of(index))) continue;
    for (Index at = entry->second.snapshots; at != 0; at = pieces_[at].next) {
      if (pieces_[at].from <= limit) return std::min(pieces_[at].to, limit);
    }
  }
  return 0;
}

void PrefixCache::evict(Index list, double tokens) {
  while (tokens_[list] > tokens) {
    const Index oldest = pieces_[list].newer;
    double& dead = pieces_[oldest].dead;
    const double excess = block_ * std::ceil((tokens_[list] - tokens) / block_);
    if (dead > 0) {
      tokens_[list] -= std::min(dead, excess);
      dead -= std::min(dead, excess);
    } else if (oldest == list) {
      tokens_[list] = 0;  // sheds rounding errors
      return;
    } else {
      evict_from(oldest, excess);
    }
  }
}

// The oldest piece of KV is the last of its branch.
void PrefixCache::evict_from(Index oldest, double tokens) {
  Piece& piece = pieces_[oldest];
  Held& held = held_.find(piece.branch).value();
  const bool is_kv = piece.snapshot_size == 0;
  if (is_kv) {
    const auto cut = static_cast<std::uint32_t>(std::min<double>(tokens, piece.to - piece.from));
    tokens_[kv_list] -= cut;
    held.end = piece.to -= cut;
    if (piece.to > piece.from) return;
    if (held.kv == oldest) return erase(piece.branch);
  } else {
    tokens_[snapshot_list_] -= piece.snapshot_size;
  }
  Index* link = is_kv ? &held.kv : &held.snapshots;
  while (*link != oldest) link = &pieces_[*link].next;
  *link = piece.next;
  unlink(oldest);
  free(oldest);
}

void PrefixCache::retire(std::uint64_t branch) {
  const auto entry = held_.find(branch);
  if (entry != held_.end() && pieces_[entry->second.kv].pins == 0) erase(branch);
}

void PrefixCache::clear() {
  evict(snapshot_list_, 0);
  evict(kv_list, 0);
}

// What is left of its pieces stays in the lists as dead tokens.
void PrefixCache::erase(std::uint64_t branch) {
  const auto entry = held_.find(branch);
  for (Index at : {entry->second.kv, entry->second.snapshots}) {
    while (at != 0) {
      Piece& piece = pieces_[at];
      piece.dead += piece.snapshot_size > 0 ? piece.snapshot_size : piece.to - piece.from;
      unlink(at);
      free(std::exchange(at, piece.next));
    }
  }
  held_.erase(entry);
  if (listing_.directory != nullptr) listing_.directory->remove(branch, listing_.holder);
}

void PrefixCache::add_dead(Index list, double tokens) {
  pieces_[list].dead += tokens;
  tokens_[list] += tokens;
}

void PrefixCache::reserve_pieces(std::size_t count) {
  if (pieces_.capacity() < pieces_.size() + count) pieces_.reserve(2 * pieces_.size() + count);
}

// A new piece is a list of its own, so that it can be unlinked like any other.
PrefixCache::Index PrefixCache::make(const Piece& piece) {
  Index at = free_;
  if (at == 0) {
    at = static_cast<Index>(pieces_.size());
    pieces_.push_back(piece);
  } else {
    free_ = std::exchange(pieces_[at], piece).next;
  }
  pieces_[at].older = pieces_[at].newer = at;
  return at;
}

void PrefixCache::free(Index at) { pieces_[at].next = std::exchange(free_, at); }

void PrefixCache::unlink(Index at) {
  Piece& piece = pieces_[at];
  pieces_[piece.older].newer = piece.newer;
  pieces_[piece.newer].older = piece.older;
  if (piece.dead > 0) pieces_[piece.newer].dead += std::exchange(piece.dead, 0);
}

void PrefixCache::link_newest(Index list, Index at) {
  Piece& piece = pieces_[at];
  piece.older = std::exchange(pieces_[list].older, at);
  piece.newer = list;
  piece.dead = std::exchange(pieces_[list].dead, 0);
  pieces_[piece.older].newer = at;
}

}  // namespace epsim
