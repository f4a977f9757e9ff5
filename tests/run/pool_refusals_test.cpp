// What a fleet of named pools refuses, and how it says so.

#include "run/named_pools.hpp"

namespace epsim::testing {
namespace {

std::string why_refused(const std::string& keys) {
  const PoolsFolder folder;
  const ProcessResult run = run_epsim({"check", folder.scenario(keys)});
  CHECK(run.status == 2);
  return run.err;
}

}  // namespace

TEST_CASE("a fleet of one model serves a log of any unless its model column is named") {
  const PoolsFolder folder;
  folder.dir.write("log.csv", "arrival_s,input_tokens,output_tokens,model\n0,100,5,gpt-4\n");
  const Path file =
      folder.scenario("model: a.yaml\ncolocated: {gpus: 1}\nworkload: {trace: log.csv}");
  CHECK(epsim_json({"run", file})["requests"]["completed"] == 1);
  CHECK_THAT(run_epsim({"run", file, "--set", "workload.columns.model=model"}).err,
             Catch::Contains("no pool serves the model 'gpt-4'"));
}

TEST_CASE("pools that cannot serve the traffic are refused with the line and a remedy") {
  const std::string plain = "synthetic: {rate: 1, input: 100, output: 5}";
  const std::string for_a = "model: a.yaml\nworkload: {" + plain + "}\n";
  const std::string both = "pools: {x: {model: a.yaml}, y: {model: b.yaml}}\n";
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {both + "workload: {mix: [{name: c, model: z, " + plain + "}]}",
       "workload.mix.0.model: no pool serves the model 'z'"},
      {both + "workload: {" + plain + "}", "requests that name no model"},
      {for_a + "pools: {x: {serves: {min_input: 101}}}",
       "no pool serves a request for 'a' of the class 'all' with a prompt of 100 tokens"},
      {for_a + "pools: {x: {serves: {class: paid}}}", "the workload has no class 'paid'"},
      {for_a + "pools: {x: {serves: {min_input: 9, max_input: 8}}}",
       "min_input is above max_input"},
      {for_a + "pools: {x: {role: prefill}}", "no pool decodes what it prefills"},
      {for_a + "pools: {x: {}, y: {role: decode}}", "no prefill pool hands it requests"},
      {for_a + "pools: {x: {role: prefill, decode_in: y}, y: {}}",
       "'y' is not a decode pool of 'a'"},
      {for_a + "pools: {x: {role: prefill, decode_in: [gem]}, gen: {role: decode}}",
       "there is no pool 'gem'"},
      {for_a + "pools: {x: {role: prefill, gpus: 1, kv_cache: fp8}, y: {role: decode, gpus: "
               "1, kv_cache: bf16}}",
       "give both the same `kv_cache`"},
      {for_a + "pools: {x: {}}\ncolocated: {}", "cannot stand beside `pools`"},
      {for_a + "pools: {x.y: {}}", "cannot name a pool"},
      {for_a + "pools: {x: {gpus: 3}}", "pools.x.gpus"},
      {for_a + "pools: {x: {}}\nfailures: {events: [{kind: node_loss, pool: y, at: +1s}]}",
       "has no pool 'y'"},
      {"workload: {" + plain + "}\npools: {x: {model: a.yaml}, y: {}}",
       "pools.y: it has no `model`"}};
  for (const auto& [keys, cause] : refusals) {
    CAPTURE(keys);
    CHECK_THAT(why_refused(keys), Catch::Contains(cause) && Catch::Contains("pools.yaml:"));
  }
}

TEST_CASE("a trace's models that no pool serves are named with their first row") {
  const PoolsFolder folder;
  const auto run_with = [&](const std::string& rows, const std::string& change = "seed=1") {
    folder.dir.write("log.csv", "arrival_s,input_tokens,output_tokens,model\n" + rows);
    return run_epsim(
        {"run", "--set", change,
         folder.scenario("pools: {x: {model: a.yaml, gpus: 1}, y: {model: b.yaml, ep: 8}}\n"
                         "workload: {trace: log.csv}")});
  };
  const std::string served = "0,100,5,maker/A-Instruct\n1,100,5,b\n";
  CHECK(run_with(served).status == 0);
  CHECK_THAT(run_with(served + "2,100,5,c\n3,100,5,d\n").err,
             Catch::Contains("the model 'c'") && Catch::Contains("log.csv:4), nor 'd'"));
  CHECK_THAT(run_with(served + "2,100,5,\n").err,
             Catch::Contains("name no model") && Catch::Contains("log.csv:4"));
  // Its rows must not go to the one model that is left.
  CHECK_THAT(run_with(served, "pools.y=none").err, Catch::Contains("no pool serves the model 'b'"));
  CHECK(run_epsim({"run", folder.scenario("pools: {x: {model: a.yaml, gpus: 1}}\n"
                                          "workload: {trace: log.csv, columns: {model: none}}")})
            .status == 0);
}

TEST_CASE("a mistyped name on the command line adds no pool") {
  const PoolsFolder folder;
  const Path file =
      folder.scenario("model: a.yaml\npools: {short: {gpus: 1}}\nworkload: {synthetic: {rate: 1}}");
  const ProcessResult typo = run_epsim({"check", file, "--set", "pools.shrot.units=3"});
  CHECK(typo.status == 2);
  CHECK_THAT(typo.err, Catch::Contains("did you mean 'short'?"));
  CHECK(run_epsim({"check", file, "--set", "pools.more={gpus: 1}", "--set", "pools.more.units=3"})
            .status == 0);
}

}  // namespace epsim::testing
