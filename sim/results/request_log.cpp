#include "results/request_log.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace epsim {

RequestLog::RequestLog(const Path& path, const Scenario& scenario, const Deployment& deployment)
    : file_(path) {
  for (const std::string& name : deployment.workload.classes)
    class_fields_.push_back(csv_text(name));
  const bool are_named = scenario.has_named_pools();
  for (const PoolDesign& pool : deployment.designs) {
    const std::string& model = deployment.routes.models()[deployment.routes.model_of(pool.id)];
    prefill_fields_.push_back(are_named ? fmt::format(",{},{}", csv_text(model), pool.name) : "");
    decode_fields_.push_back(are_named ? "," + (decodes(pool.role) ? pool.name : "") : "");
  }
  file_.write(fmt::format(
      "request,class,outcome,arrival_s,input_tokens,cache_hit_tokens,output_tokens,"
      "ttft_ms,e2e_ms,{}_ms{}\n",
      fmt::join(request_stage_names, "_ms,"), are_named ? ",model,pool,decode_pool" : ""));
}

void RequestLog::on_request(std::uint64_t number, const RequestRecord& request) {
  fmt::memory_buffer row;
  const auto out = std::back_inserter(row);
  fmt::format_to(out, "{},{},{},{},{},{},{}", number, class_fields_[request.traffic_class],
                 outcome_names[static_cast<std::size_t>(request.outcome)], request.arrival.value,
                 request.tokens.input, request.tokens.cache_hit, request.tokens.output);
  const auto add_time = [&](Seconds time) {
    row.push_back(',');
    if (request.outcome == Outcome::completed)
      fmt::format_to(out, "{}", std::round(time / microsecond) / 1000);
  };
  add_time(request.ttft);
  add_time(request.e2e);
  for (const Seconds stage : request.stages) add_time(stage);
  fmt::format_to(out, "{}{}\n", prefill_fields_[request.pool], decode_fields_[request.decode_pool]);
  file_.write({row.data(), row.size()});
}

}  // namespace epsim
