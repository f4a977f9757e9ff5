#include "fleet/demand_preview.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {

DemandPreview::DemandPreview(const ServiceSettings& settings, const Routes& routes,
                             std::vector<const PrefillCosts*> costs)
    : routes_(routes),
      costs_(std::move(costs)),
      has_cache_(settings.cache.enabled),
      caches_(routes.models().size()),
      workload_(preview_workload(settings.workload, settings.seed, settings.duration,
                                 settings.wanted_warm_up())),
      batch_(workload_.source->next_batch()) {
  if (!workload_.earlier) return;
  for_each_request(*workload_.earlier, [&](const Request& request) {
    caches_[routes.model_asked_for(request.model)].insert(request);
  });
}

void DemandPreview::add(const Request& request, std::span<Minute> sums) {
  const std::size_t model = routes_.model_asked_for(request.model);
  const std::uint32_t input = request.input_tokens;
  const std::uint32_t hit = has_cache_ ? caches_[model].hit_and_answer(request) : 0;
  const auto share_of = [](PoolSet pools) {
    return pools == PoolSet::of(pools.front()) ? 1 : 1.0 / pools.size();
  };
  const PoolSet prefilling = routes_.prompt_pools(model, request.traffic_class, input);
  for (const PoolId pool : prefilling) {
    const Work work = costs_[pool]->work(hit, input - hit);
    sums[pool].prefill_work += share_of(prefilling) * Seconds{work.size + work.attention};
    const PoolSet decoding = routes_.decode_pools(pool, request.traffic_class, input);
    const double output = share_of(prefilling) * share_of(decoding) * request.output_tokens;
    for (const PoolId decoder : decoding) {
      Minute& sum = sums[decoder];
      sum.output_tokens += output;
      sum.kv_tokens += output * (input + request.output_tokens / 2.0);
      if (request.max_tokens == 0) {
        sum.unlimited_tokens += output;
      } else {
        sum.allowed_contexts += output * (1.0 * input + request.max_tokens);
      }
    }
  }
}

const DemandPreview::Minute& DemandPreview::at(PoolId pool, std::size_t index) {
  const std::size_t pools = costs_.size();
  for (std::size_t read = minutes_.size() / pools; read <= index; ++read) {
    minutes_.resize(minutes_.size() + pools);
    const Seconds end = static_cast<double>(read + 1) * minute;
    while (!batch_.empty() && batch_.front().arrival < end) {
      add(batch_.front(), std::span(minutes_).last(pools));
      batch_ = batch_.size() > 1 ? batch_.subspan(1) : workload_.source->next_batch();
    }
  }
  return minutes_[index * pools + pool];
}

double DemandPreview::smoothed(PoolId pool, std::ptrdiff_t centre) {
  constexpr std::ptrdiff_t reach = 2;
  double sum = 0;
  for (std::ptrdiff_t index = centre - reach; index <= centre + reach; ++index) {
    const Minute& demand = at(pool, std::max<std::ptrdiff_t>(index, 0));
    sum += routes_.decoding().has(pool) ? demand.output_tokens : demand.prefill_work.value;
  }
  return sum;
}

double DemandPreview::growth(PoolId pool, Seconds now, Seconds lead) {
  const auto present = static_cast<std::ptrdiff_t>(now / minute);
  const double recent = smoothed(pool, present - 2);
  double most = 0;
  for (std::ptrdiff_t index = present; index <= present + std::lround(lead / minute); ++index)
    most = std::max(most, smoothed(pool, index));
  return recent > 0 ? most / recent : 1;
}

}  // namespace epsim
