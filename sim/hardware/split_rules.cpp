#include "hardware/split_rules.hpp"

#include "config/values.hpp"

namespace epsim {

void declare(Settings& settings, PipelineRules& rules) {
  settings.add("spare_layers", rules.spare_layers,
               values::choice<SpareLayers>({{"first", SpareLayers::first},
                                            {"before_last", SpareLayers::before_last},
                                            {"last", SpareLayers::last}}),
               "The stages that get a layer more, where `pp` does not divide the layers.");
  settings.add("own_schedulers", rules.own_schedulers, values::boolean(),
               "Whether each stage schedules for itself between its steps, with no graphs for "
               "prompts, and each batch in flight has an equal part of the batch limit.");
  settings.add("extra_batches", rules.extra_batches, values::integer(0, 16),
               "Batches in flight beyond one for each stage.");
}

void declare(Settings& settings, PromptSplitRules& rules) {
  using Kept = PromptSplitRules::Graphs;
  const auto kinds = values::list_of(values::one_of(attention_kinds()));
  settings.add("attention", rules.attention, kinds,
               "The kinds of attention whose prompts it can split.");
  settings.add("without_tp", rules.without_tp, kinds,
               "Those for which `attention_tp` must then be 1.");
  settings.add("without_dp", rules.without_dp, kinds,
               "Those for which there must then be one rank.");
  settings.add("within_a_node", rules.within_a_node, kinds,
               "Those for which a stage may then have at most eight GPUs.");
  settings.add("with_all_to_all", rules.with_all_to_all, kinds,
               "Those for which the experts must then be whole, behind an all-to-all.");
  settings.add("graphs", rules.graphs,
               values::choice<Kept>({{"decode", Kept::decode}, {"pieces", Kept::pieces}}),
               "The CUDA graphs that it then keeps: those of whole decode steps, or the piecewise "
               "ones unless attention is sparse.");
}

void declare(Settings& settings, KvSplitRules& rules) {
  settings.add("repeats_queries", rules.repeats_queries, values::boolean(),
               "Whether each GPU projects the queries of all that split a context with it, in "
               "place of gathering them.");
  settings.add("merges_outputs", rules.merges_outputs, values::boolean(),
               "Whether one all-to-all carries the outputs and the softmax's sums.");
}

}  // namespace epsim
