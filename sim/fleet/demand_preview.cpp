#include "fleet/demand_preview.hpp"

#include <algorithm>
#include <cmath>

namespace epsim {

DemandPreview::DemandPreview(const ServiceSettings& settings, const PrefillCosts& costs)
    : costs_(costs),
      has_cache_(settings.cache.enabled),
      workload_(preview_workload(settings.workload, settings.seed, settings.duration,
                                 settings.wanted_warm_up())),
      batch_(workload_.source->next_batch()) {
  cache_.warm(workload_.earlier.get());
}

const DemandPreview::Minute& DemandPreview::at(std::size_t index) {
  while (minutes_.size() <= index) {
    Minute sum;
    const Seconds end = static_cast<double>(minutes_.size() + 1) * minute;
    while (!batch_.empty() && batch_.front().arrival < end) {
      const Request& request = batch_.front();
      const std::uint32_t hit = has_cache_ ? cache_.hit_tokens(request) : 0;
      const Work work = costs_.work(hit, request.input_tokens - hit);
      sum.prefill_work += Seconds{work.size + work.attention};
      sum.output_tokens += request.output_tokens;
      sum.kv_tokens += request.output_tokens * (request.input_tokens + request.output_tokens / 2.0);
      if (request.max_tokens == 0) {
        sum.unlimited_tokens += request.output_tokens;
      } else {
        sum.allowed_contexts +=
            request.output_tokens * (1.0 * request.input_tokens + request.max_tokens);
      }
      batch_ = batch_.size() > 1 ? batch_.subspan(1) : workload_.source->next_batch();
    }
    minutes_.push_back(sum);
  }
  return minutes_[index];
}

double DemandPreview::smoothed(Role pool, std::ptrdiff_t centre) {
  constexpr std::ptrdiff_t reach = 2;
  double sum = 0;
  for (std::ptrdiff_t index = centre - reach; index <= centre + reach; ++index) {
    const Minute& demand = at(std::max<std::ptrdiff_t>(index, 0));
    sum += !decodes(pool) ? demand.prefill_work.value : demand.output_tokens;
  }
  return sum;
}

double DemandPreview::growth(Role pool, Seconds now, Seconds lead) {
  const auto present = static_cast<std::ptrdiff_t>(now / minute);
  const double recent = smoothed(pool, present - 2);
  double most = 0;
  for (std::ptrdiff_t index = present; index <= present + std::lround(lead / minute); ++index)
    most = std::max(most, smoothed(pool, index));
  return recent > 0 ? most / recent : 1;
}

}  // namespace epsim
