#include "analysis/serve/vllm_metrics.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

namespace epsim::serve {
namespace {

constexpr std::array token_bounds{1.0, 2.0, 5.0, 1e1, 2e1, 5e1, 1e2, 2e2, 5e2, 1e3,
                                  2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6};
constexpr std::array ttft_bounds{0.001, 0.005, 0.01, 0.02,  0.04,  0.06,  0.08, 0.1,
                                 0.25,  0.5,   0.75, 1.0,   2.5,   5.0,   7.5,  10.0,
                                 20.0,  40.0,  80.0, 160.0, 640.0, 2560.0};
constexpr std::array itl_bounds{0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2,  0.3,  0.4, 0.5,
                                0.75, 1.0,   2.5,  5.0,   7.5, 10.0, 20.0, 40.0, 80.0};
constexpr std::array request_bounds{0.3,  0.5,   0.8,   1.0,   1.5,   2.0,    2.5,
                                    5.0,  10.0,  15.0,  20.0,  30.0,  40.0,   50.0,
                                    60.0, 120.0, 240.0, 480.0, 960.0, 1920.0, 7680.0};

std::string labels_of(const PublishedModel& model, std::size_t engine = 0) {
  std::string name = boost::replace_all_copy(model.name, "\\", "\\\\");
  boost::replace_all(name, "\"", "\\\"");
  boost::replace_all(name, "\n", "\\n");
  return fmt::format(R"(engine="{}",model_name="{}")", engine, name);
}

std::string sample_line(const std::string& name, const std::string& labels, double value) {
  return fmt::format("{}{{{}}} {}\n", name, labels, value);
}

/// The format wants all the lines of one metric together, so each is written for every model.
class MetricsWriter {
 public:
  explicit MetricsWriter(std::span<const PublishedModel> models) : models_(models) {}

  template <class Lines>
  void add(const char* name, const char* type, const Lines& lines) {
    const std::string full = std::string("vllm:") + name;
    text += fmt::format("# TYPE {} {}\n", full, type);
    for (const PublishedModel& model : models_) text += lines(full, model);
  }
  void counter(const char* name, double EngineCounters::*value) {
    add(name, "counter", [&](const std::string& full, const PublishedModel& model) {
      return sample_line(full, labels_of(model), model.counters->*value);
    });
  }
  void histogram(const char* name, Buckets EngineCounters::*value) {
    add(name, "histogram", [&](const std::string& full, const PublishedModel& model) {
      return (model.counters->*value).lines(full, labels_of(model));
    });
  }
  void gauge(const char* name, double EngineGauges::*value) {
    add(name, "gauge", [&](const std::string& full, const PublishedModel& model) {
      std::string lines;
      for (std::size_t engine = 0; engine < model.instances.size(); ++engine) {
        EngineGauges gauges{.waiting = engine == 0 ? model.waiting_between : 0};
        gauges.add(*model.instances[engine]);
        lines += sample_line(full, labels_of(model, engine), gauges.*value);
      }
      return lines;
    });
  }

  std::string text;

 private:
  std::span<const PublishedModel> models_;
};

std::string cache_config_line(const std::string& name, const PublishedModel& model) {
  if (model.instances.empty()) return "";
  const InstanceDesign& design = *model.instances.back()->site.design;
  return sample_line(
      name,
      fmt::format(R"(block_size="{}",num_gpu_blocks="{:.0f}",{})", design.limits.kv_block,
                  design.memory.kv_tokens_per_rank / design.limits.kv_block, labels_of(model)),
      1);
}

}  // namespace

void Buckets::add(double value, double times) {
  counts_[std::ranges::lower_bound(bounds_, value) - bounds_.begin()] += times;
  sum_ += value * times;
}

std::string Buckets::lines(const std::string& name, const std::string& labels) const {
  std::string text;
  double count = 0;
  for (std::size_t at = 0; at < counts_.size(); ++at) {
    const std::string bound = at < bounds_.size() ? fmt::format("{:#}", bounds_[at]) : "+Inf";
    text += sample_line(name + "_bucket", fmt::format("{},le=\"{}\"", labels, bound),
                        count += counts_[at]);
  }
  return text + sample_line(name + "_count", labels, count) +
         sample_line(name + "_sum", labels, sum_);
}

EngineCounters::EngineCounters()
    : input(token_bounds),
      output(token_bounds),
      ttft(ttft_bounds),
      itl(itl_bounds),
      tpot(itl_bounds),
      e2e(request_bounds),
      queue(request_bounds) {}

std::string metrics_text(std::span<const PublishedModel> models, double started, Seconds lag) {
  using Counters = EngineCounters;
  MetricsWriter writer(models);
  writer.gauge("num_requests_running", &EngineGauges::running);
  writer.gauge("num_requests_waiting", &EngineGauges::waiting);
  writer.gauge("kv_cache_usage_perc", &EngineGauges::kv_use);
  writer.add("cache_config_info", "gauge", cache_config_line);
  writer.add("request_success_total", "counter", [](const std::string& name, const auto& model) {
    const std::string labels = labels_of(model) + ",finished_reason=";
    return sample_line(name, labels + "\"stop\"", model.counters->stopped) +
           sample_line(name, labels + "\"length\"", model.counters->at_length) +
           sample_line(name, labels + "\"abort\"", model.counters->aborted);
  });
  writer.add("num_preemptions_total", "counter", [](const std::string& name, const auto& model) {
    return model.preemptions ? sample_line(name, labels_of(model), *model.preemptions) : "";
  });
  writer.counter("prompt_tokens_total", &Counters::prompt_tokens);
  writer.counter("generation_tokens_total", &Counters::output_tokens);
  writer.counter("prefix_cache_queries_total", &Counters::prompt_tokens);
  writer.counter("prefix_cache_hits_total", &Counters::cached_tokens);
  if (std::ranges::any_of(models, [](const auto& model) { return model.counters->drafts > 0; })) {
    writer.counter("spec_decode_num_drafts_total", &Counters::drafts);
    writer.counter("spec_decode_num_draft_tokens_total", &Counters::drafted_tokens);
    writer.counter("spec_decode_num_accepted_tokens_total", &Counters::accepted_tokens);
  }
  writer.histogram("request_prompt_tokens", &Counters::input);
  writer.histogram("request_generation_tokens", &Counters::output);
  writer.histogram("time_to_first_token_seconds", &Counters::ttft);
  writer.histogram("inter_token_latency_seconds", &Counters::itl);
  writer.histogram("request_time_per_output_token_seconds", &Counters::tpot);
  writer.histogram("e2e_request_latency_seconds", &Counters::e2e);
  writer.histogram("request_queue_time_seconds", &Counters::queue);
  return writer.text +
         fmt::format(
             "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds {}\n"
             "# TYPE epsim:lag_seconds gauge\nepsim:lag_seconds {}\n",
             started, lag.value);
}

}  // namespace epsim::serve
