#include "analysis/plan/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "instance/decode_capacity.hpp"
#include "instance/kv_memory.hpp"
#include "instance/prefill_costs.hpp"

namespace epsim {
namespace {

/// A prompt, were it computed in one step.
RankBatch whole_prompt(const Model& model, const Demand::Sample& prompt) {
  const double done = prompt.cached;
  const double tokens = prompt.computed;
  PrefillWork work{1, tokens, done + tokens, PrefillCosts::pairs(done, tokens)};
  for (int knee = 0; knee < model.knees.count; ++knee)
    work.near_pairs[knee] = pairs_within(model.knees.at[knee], done, tokens);
  return {work};
}

}  // namespace

RequestShapes::RequestShapes(const Model& model, const Demand& demand, double attainment) {
  const auto count = static_cast<double>(demand.samples.size());
  double squares = 0;
  double inverse_outputs = 0;
  for (const Demand::Sample& each : demand.samples) {
    input += (each.cached + each.computed) / count;
    computed += each.computed / count;
    output += each.output / count;
    squares += 1.0 * each.computed * each.computed / count;
    inverse_outputs += 1 / std::max(1.0, each.output - 1.0);
    per_token = per_token.plus(whole_prompt(model, each), 1 / count);
  }
  computed = std::max(1.0, computed);
  output = std::max(1.0, output);
  per_token = per_token.over(computed);
  prompt_of_a_token = squares / computed;
  short_output = count / inverse_outputs;
  const auto context = [](const Demand::Sample& s) { return s.cached + s.computed + s.output; };
  long_prompt = quantile_by(demand.samples, attainment, [](const auto& s) { return s.computed; });
  long_output =
      quantile_by(demand.samples, attainment, [](const auto& s) { return s.output; }).output;
  long_context = context(quantile_by(demand.samples, attainment, context));
}

Estimator::Estimator(const Scenario& scenario, const Demand& demand, const RequestShapes& requests,
                     const PoolDesign& design, bool mixes, StepModel& steps)
    : slo_(scenario.classes.loosest(scenario.slo)),
      cache_(cache_of(scenario, design.software)),
      demand_(demand),
      requests_(requests),
      design_(design),
      steps_(steps),
      ranks_(design.layout.ranks()),
      lanes_(design.limits.lanes),
      budget_(design.limits.token_budget),
      mixes_(mixes) {}

Seconds Estimator::tpot_limit() const {
  const SloLimits limits(slo_);
  return std::min(limits.tpot, limits.e2e / std::max(1.0, requests_.long_output));
}

double Estimator::most_requests() const {
  return std::max(1.0, KvMemory::requests_that_fit(design_.memory, demand_.kv_length));
}

// The time of a step in which the whole instance prefills `tokens`, as do its other lanes. A prompt
// runs on one rank, so the busiest rank has about one long prompt more than the mean.
Seconds Estimator::prompt_step(double tokens, const RankBatch& decodes) const {
  const auto rank_with = [&](double own) {
    RankBatch batch = decodes.plus(requests_.per_token, own);
    batch.prefill.kv_tokens += std::max(0.0, requests_.prompt_of_a_token - budget_) / 2;
    return batch;
  };
  const double mean = tokens / ranks_;
  const double busiest = mean + requests_.prompt_of_a_token * (1 - 1 / ranks_);
  RankBatch peak = rank_with(std::max({1.0, mean, std::min({busiest, tokens, budget_})}));
  peak.prefill.chunks = std::max(1.0, peak.prefill.chunks);
  return steps_.round({peak, rank_with(mean)});
}

Seconds Estimator::lone_prompt() const {
  const Demand::Sample& prompt = requests_.long_prompt;
  const double steps = std::max(1.0, std::ceil(prompt.computed / budget_));
  RankBatch chunk = whole_prompt(design_.model, prompt).over(steps);
  chunk.prefill.chunks = 1;
  chunk.prefill.kv_tokens = prompt.cached + (prompt.computed + chunk.prefill.tokens) / 2;
  const StepLoad load{chunk, chunk.over(ranks_)};
  return steps_.time(load) + (steps - 1) * steps_.round(load) / lanes_;
}

// The part of the long prompt's TTFT that no layout shortens.
Seconds Estimator::outside_steps() const {
  const FrontEnd& front_end = design_.software.costs.front_end;
  const double tokens = requests_.long_prompt.cached + requests_.long_prompt.computed;
  return front_end.latency + front_end.request +
         tokens * (front_end.prompt_token + front_end.token_latency) +
         (design_.role == Role::prefill ? design_.software.costs.handoff.latency : Seconds{});
}

// Prefill tokens a second, in the fullest steps with which the long prompt still meets its TTFT
// limit after waiting for one running step.
double Estimator::prefill_rate() const {
  const Seconds limit = SloLimits(slo_).ttft - outside_steps();
  const Seconds alone = lone_prompt();
  // If the long prompt is late even on an idle instance, smaller steps cannot save it. Use full
  // ones, or the search would try needlessly large fleets.
  const bool is_hopeless = alone + outside_steps() > hopeless_slowness * SloLimits(slo_).ttft;
  const double steps = std::ceil(requests_.long_prompt.computed / budget_);
  const double tokens = largest_fitting(
      std::min(requests_.computed, budget_) / 4, ranks_ * budget_, [&](double in_step) {
        const Seconds step = prompt_step(in_step, {});
        return is_hopeless || std::max(alone, steps * step / lanes_) + step <= limit;
      });
  return lanes_ * tokens / prompt_step(tokens, {}).value;
}

// The demand counts on every hit, and a pool that cannot keep its sessions' contexts loses nearly
// all.
double Estimator::units_for_cache() const {
  if (cache_.disk_in_use() > Bytes{}) return 0;
  constexpr double fullest = 0.6;  // assumed: sessions are uneven, and ended ones linger
  const MemoryBudget& memory = design_.memory;
  // Where every window is kept in a pool of its own, that fills first.
  const bool keeps_windows = memory.snapshots.own_pool > 0 && !memory.snapshots.has_states;
  const double on_gpus =
      ranks_ * memory.kv_tokens_per_rank * (keeps_windows ? design_.limits.window_ratio : 1);
  const double on_hosts =
      cache_.host_in_use() / memory.cache_on_gpu.per_token * ranks_ / design_.gpu.gpus_per_node;
  return demand_.live_tokens / fullest / std::max(on_gpus, on_hosts);
}

Pace Estimator::pace(double batch) const {
  const double lanes = std::clamp(batch, 1.0, lanes_);  // the rest is about one of them
  batch /= lanes;
  const RankBatch decodes = decode_batch(design_.model, batch, demand_.kv_length);
  const double tokens_per_step = design_.layout.mtp.tokens_per_step();
  Seconds step = round_of(steps_.legs(even_load(decodes)), lanes);
  Seconds unlucky_step = step;
  if (design_.role == Role::colocated) {
    // In the steady state each request that ends admits a new prompt, and these arrive as a Poisson
    // process. Find how many steps carry prompts for each decode step (`prompt_steps`), and how
    // long each of those stalls decoding (`stall`). Their product adds to the mean TPOT. Their
    // variance over a short output gives the TPOT of an unlucky request.
    const double room = budget_ - (mixes_ ? batch * (1 + design_.layout.mtp.draft_tokens) : 0);
    if (room < 1) return {};
    const double prompts = ranks_ * batch * tokens_per_step / requests_.output;
    const double tokens = prompts * requests_.computed;
    const double chunks = std::max(1.0, requests_.computed / room);
    const double prompt_steps =  // for each step that decodes
        std::max(mixes_ ? -std::expm1(-prompts * chunks) : -std::expm1(-prompts) * chunks,
                 tokens / (ranks_ * room));
    if (mixes_ && prompt_steps > 1) return {};
    const Seconds stall = mixes_ ? prompt_step(tokens / prompt_steps, decodes) - step
                                 : prompt_step(tokens / prompt_steps, {});
    const double longer = std::min(requests_.prompt_of_a_token, mixes_ ? room : INFINITY) /
                          std::min(requests_.computed, room);
    const double variance = prompt_steps * (mixes_ ? 1 - prompt_steps : 1) * std::max(1.0, longer);
    // Fewer deviations than the attainment's quantile has, since this is the traffic's peak.
    const double share = std::clamp(slo_.attainment, 0.5, 0.999);
    const double deviations = 0.4 * std::log(share / (1 - share));
    step += prompt_steps * stall;
    unlucky_step =
        step + deviations * std::sqrt(variance * tokens_per_step / requests_.short_output) * stall;
    if (mixes_)
      unlucky_step = std::min(unlucky_step, std::max(step, prompt_step(ranks_ * room, decodes)));
  }
  return {step / tokens_per_step, unlucky_step / tokens_per_step,
          lanes * ranks_ * batch * tokens_per_step / step.value};
}

double Estimator::largest_batch(Seconds Pace::*tpot) const {
  return largest_batch(tpot, tpot_limit());
}

double Estimator::largest_batch(Seconds Pace::*tpot, Seconds limit) const {
  const auto fits = [&](double batch) {
    const Pace found = pace(batch);
    return found.tokens_per_s > 0 && found.*tpot <= limit;
  };
  return fits(most_requests()) ? most_requests() : largest_fitting(1, most_requests(), fits);
}

InstanceEstimate Estimator::estimate() const {
  const Seconds itl_limit = slo_.itl.value_or(Seconds::infinite());
  InstanceEstimate estimate;
  if (prefills(design_.role)) {
    const FrontEnd& front_end = design_.software.costs.front_end;
    const Seconds intake = front_end.request + requests_.input * front_end.prompt_token;
    const auto prompts_per_s = [&](double tokens_per_s) {
      return 1 / std::max(requests_.computed / tokens_per_s, intake.value);
    };
    const double full = ranks_ * budget_;
    const Seconds alone = outside_steps() + lone_prompt();
    estimate = {
        .units = std::max(units_for_cache(), demand_.peak_computed_per_s / requests_.computed /
                                                 prompts_per_s(prefill_rate())),
        .slowness = alone / SloLimits(slo_).ttft,
        .ttft_slowness = alone / SloLimits(slo_).ttft,
        .prompts_per_s = prompts_per_s(lanes_ * full / prompt_step(full, {}).value),
        .lone_ttft = alone};
  }
  if (decodes(design_.role)) {
    const Seconds idle = steps_.time(even_load(decode_batch(design_.model, 1, demand_.kv_length)));
    const Seconds idle_tpot = idle / design_.layout.mtp.tokens_per_step();
    // If TPOT is missed even with a single request, smaller batches cannot save it. Use a limit
    // that can be met, or the search would try huge fleets.
    const Seconds limit =
        idle_tpot > hopeless_slowness * tpot_limit() ? 3 * idle_tpot : tpot_limit();
    const double batch =
        std::min<double>(largest_batch(&Pace::unlucky_tpot, limit), design_.limits.max_batch);
    const Pace found = pace(batch);
    // Where even one request a rank is too slow, instances must often be idle.
    const double overrun = found.tokens_per_s > 0 ? std::max(1.0, found.unlucky_tpot / limit) : 1;
    estimate.units = std::max(
        estimate.units, overrun * demand_.peak_output_per_s / std::max(found.tokens_per_s, 1e-3));
    estimate.slowness = std::max({estimate.slowness, idle / itl_limit, idle_tpot / tpot_limit()});
  }
  if (design_.role == Role::colocated && slo_.itl) {
    const double in_step = std::min<double>(requests_.long_prompt.computed, budget_);
    const Seconds stall = mixes_ ? prompt_step(in_step, {}) : lone_prompt();
    // Enough instances keep prompts away from running requests, but at a price.
    estimate.units *= std::pow(std::clamp(stall / itl_limit, 1.0, 3.0), 3);
  }
  // Requests that are too long are rejected whatever the fleet's size, so one instance is enough to
  // show it.
  const double longest = longest_request(design_);
  if (requests_.long_context > longest) {
    estimate.slowness = std::max(estimate.slowness, 1 + requests_.long_context / longest);
    estimate.units = std::min(estimate.units, 1.0);
  }
  return estimate;
}

}  // namespace epsim
