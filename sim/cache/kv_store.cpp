#include "cache/kv_store.hpp"

namespace epsim {

KvStore::KvStore(const CacheSettings& settings, Bytes kv_per_token, Period counted)
    : settings_(settings),
      kv_per_token_(kv_per_token),
      counted_(counted),
      has_host_(settings.enabled && settings.host.capacity > Bytes{}),
      has_disk_(settings.enabled && settings.disk.capacity > Bytes{}),
      node_token_time_(kv_per_token / settings.disk.node_bandwidth),
      all_reads_{kv_per_token / settings.disk.bandwidth},
      all_traffic_(all_reads_),
      disk_(has_disk_ ? *settings.disk.capacity / kv_per_token : 0) {}

int KvStore::open_instance(double nodes, double host_copies) {
  if (closed_.empty()) {
    closed_.push_back(static_cast<int>(ports_.size()));
    ports_.emplace_back();
  }
  const int instance = closed_.back();
  closed_.pop_back();
  ports_[instance] = {
      .reads = {node_token_time_ / nodes},
      .writes = {node_token_time_ / nodes},
      .host_reads = {kv_per_token_ / settings_.host.bandwidth / nodes},
      .host = BlockIndex(has_host_ ? *settings_.host.capacity / host_copies / kv_per_token_ * nodes
                                   : 0)};
  return instance;
}

void KvStore::close_instance(int instance) {
  totals_.overflowed |= ports_[instance].host.overflowed();
  ports_[instance].host = BlockIndex(0);
  closed_.push_back(instance);
}

CacheTotals KvStore::totals() const {
  CacheTotals totals = totals_;
  totals.read = read_tokens_ * kv_per_token_;
  totals.written = written_tokens_ * kv_per_token_;
  totals.dropped = dropped_tokens_ * kv_per_token_;
  totals.overflowed |= disk_.overflowed() || ideal_.overflowed();
  for (const Port& instance : ports_) totals.overflowed |= instance.host.overflowed();
  return totals;
}

CacheLoad KvStore::load_again(int instance, const Request& request, std::uint32_t hit_tokens,
                              Seconds now, std::size_t on_gpu) {
  Port& to = ports_[instance];
  CacheLoad found = request.blocks.empty() ? stated(hit_tokens) : find(to, request, now, on_gpu);
  found.cut_to(hit_tokens);
  return read(to, found, now);
}

void KvStore::recount(const Request& request, const CacheLoad& before, const CacheLoad& after) {
  if (!counted_.holds(request.arrival)) return;
  hits_.gpu_tokens = hits_.gpu_tokens + after.gpu_tokens - before.gpu_tokens;
  hits_.host_tokens = hits_.host_tokens + after.host_tokens - before.host_tokens;
  hits_.disk_tokens = hits_.disk_tokens + after.disk_tokens - before.disk_tokens;
}

// Decode has written an answer as it went, so it can be read at once.
void KvStore::store_answer(std::optional<int> instance, std::span<const std::uint64_t> blocks,
                           std::size_t answer_blocks, std::uint32_t block_tokens) {
  ideal_.insert(blocks.last(answer_blocks), block_tokens);
  if (instance) ports_[*instance].host.insert(blocks, block_tokens);
  if (!has_disk_) return;
  disk_.insert(blocks.last(answer_blocks), block_tokens);
  disk_.refresh(blocks.first(blocks.size() - answer_blocks));
}

void KvStore::store_earlier(int instance, const Request& request) {
  ideal_.insert(request.blocks, request.block_tokens);
  ports_[instance].host.insert(request.blocks, request.block_tokens);
  if (has_disk_) disk_.insert(request.blocks, request.block_tokens);
}

// In a tier that can fill, dead blocks take room from live ones, and so must stay.
void KvStore::retire(IdRun ids, std::uint32_t block_tokens) {
  const bool never_fills = settings_.disk.capacity.value_or(Bytes{}) / kv_per_token_ >
                           static_cast<double>(max_indexed_blocks) * block_tokens;
  for (std::uint32_t i = 0; i < ids.count; ++i) {
    ideal_.erase(ids.first + i);
    if (never_fills) disk_.erase(ids.first + i);
  }
}

CacheLoad KvStore::look_up(Port& instance, const Request& request, Seconds now,
                           std::size_t on_gpu) {
  const std::span<const std::uint64_t> earlier = earlier_blocks(request);
  (has_disk_ ? disk_ : instance.host).insert(earlier, request.block_tokens);
  for (const std::uint64_t block : earlier) unwritten_.erase(block);
  return find(instance, request, now, on_gpu);
}

CacheLoad KvStore::find(Port& instance, const Request& request, Seconds now, std::size_t on_gpu) {
  for (; !writes_.empty() && writes_.begin()->first <= now; writes_.erase(writes_.begin())) {
    for (const std::uint64_t block : writes_.begin()->second) {
      const auto entry = unwritten_.find(block);
      if (entry != unwritten_.end() && entry->second <= now) unwritten_.erase(entry);
    }
  }
  const std::size_t in_host = on_gpu + instance.host.match(request.blocks.subspan(on_gpu));
  const std::size_t placed = in_host + disk_.match(request.blocks.subspan(in_host));
  std::size_t readable = in_host;
  while (readable < placed && !unwritten_.contains(request.blocks[readable])) ++readable;
  instance.host.refresh(request.blocks.first(in_host));
  disk_.refresh(request.blocks.first(placed));
  const std::uint32_t gpu_end = cached_tokens(request, on_gpu);
  const std::uint32_t host_end = cached_tokens(request, in_host);
  return {host_end - gpu_end, cached_tokens(request, readable) - host_end, now, gpu_end};
}

Seconds KvStore::read_host(Port& instance, std::uint32_t tokens, Seconds now) {
  return std::max(instance.host_reads.add(tokens, now),
                  now + tokens * kv_per_token_ / settings_.host.bandwidth);
}

void KvStore::keep(Port& instance, const Request& request, std::uint32_t computed_tokens,
                   Seconds written) {
  instance.host.insert(request.blocks, request.block_tokens);
  if (written == Seconds::infinite()) return;
  const std::size_t loaded = request.input_tokens - std::min(computed_tokens, request.input_tokens);
  const std::size_t first_new = std::min(loaded / request.block_tokens, request.blocks.size());
  const std::span<const std::uint64_t> computed = request.blocks.subspan(first_new);
  for (const std::uint64_t block : computed) {
    if (!disk_.contains(block)) {
      unwritten_[block] = written;
    } else if (const auto entry = unwritten_.find(block); entry != unwritten_.end()) {
      entry->second = std::min(entry->second, written);
    }
  }
  writes_.emplace(written, std::vector(computed.begin(), computed.end()));
  disk_.insert(computed, request.block_tokens);
  disk_.refresh(request.blocks.first(first_new));
}

}  // namespace epsim
