#include "cache/cache_settings.hpp"

#include "config/values.hpp"

namespace epsim {
namespace {

Value<std::optional<Bytes>> tier_capacity() {
  return values::or_word("auto", values::quantity(Bytes{}, 1e6 * terabyte));
}

Value<Bandwidth> tier_bandwidth() {
  return values::quantity(rate_of(megabyte, second), 1e6 * gigabyte_per_s);
}

}  // namespace

void declare(Settings& s, HostTierSettings& host) {
  s.add("capacity", host.capacity, tier_capacity(),
        "Host memory for the cache in each node. An instance that prefills pools that of its "
        "nodes. 0 is no such tier, as is auto with any profile but DeepSeek's.");
  s.add("bandwidth", host.bandwidth, tier_bandwidth(),
        "Bandwidth from one node's host memory to its GPUs.");
}

void declare(Settings& s, DiskTierSettings& disk) {
  s.add("capacity", disk.capacity, tier_capacity(),
        "The size of the whole store, of which each model has one. 0 is no such tier, as is auto "
        "with any profile but "
        "DeepSeek's.");
  s.add("node_bandwidth", disk.node_bandwidth, tier_bandwidth(),
        "Bandwidth between one node and the store, in each direction.");
  s.add("bandwidth", disk.bandwidth, tier_bandwidth(),
        "The bandwidth of the whole store, for reads and writes together; reads go first.");
  s.add("latency", disk.latency, values::quantity(Seconds{}, minute),
        "Added to each read and write.");
  s.add("write_timeout", disk.write_timeout, values::quantity(Seconds{}, hour),
        "A write that would queue for longer is dropped, and counted.");
}

void declare(Settings& s, CacheSettings& cache) {
  s.add("enabled", cache.enabled, values::boolean(),
        "Without the cache every prompt is computed whole, whatever hits the traffic states.");
  s.add("gpu", cache.gpu, values::or_word("auto", values::boolean()),
        "Whether GPUs keep blocks in the KV memory that running requests leave free. auto is true, "
        "except in DeepSeek's prefill and decode pools for traffic without sessions.");
  s.add("host", cache.host, values::record<HostTierSettings>(),
        "The tier in the host memory of each instance that prefills.");
  s.add("disk", cache.disk, values::record<DiskTierSettings>(),
        "The tier on shared storage, modelled on 3FS.");
}

}  // namespace epsim
