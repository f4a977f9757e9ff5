#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "analysis/launch/export.hpp"
#include "analysis/launch/import.hpp"
#include "config/yaml.hpp"
#include "core/text.hpp"
#include "model/checkpoint/hub.hpp"
#include "scenario/deployment.hpp"
#include "support/support.hpp"

namespace epsim::testing {
namespace {

std::string sample_manifest(const std::string& from = "#", const std::string& to = "#") {
  return boost::replace_first_copy(read_file(source_path("workloads/samples/deployment.yaml")),
                                   from, to);
}

/// Each of `expected` is KEY=VALUE.
void check_manifest(const std::string& text, const std::vector<std::string>& expected) {
  const Node keys = launch::import_commands(text, "fleet.yaml").keys;
  CAPTURE(to_yaml(keys));
  for (const std::string& each : expected) {
    const std::string key = each.substr(0, each.find('='));
    CHECK(key + "=" + (keys.find(key) != nullptr ? keys.find(key)->text : "") == each);
  }
}

std::string with_container(const std::string& keys, const std::string& kind = "Deployment") {
  return fmt::format(
      "apiVersion: apps/v1\nkind: {}\nmetadata: {{name: a}}\n"
      "spec: {{replicas: 4, template: {{spec: {{containers: [{{{}}}]}}}}}}\n",
      kind, keys);
}

}  // namespace

TEST_CASE("a Deployment gives its replicas and GPU and autoscaler") {
  check_manifest(
      sample_manifest(),
      {"model=llama-3.1-8b", "platform=l40s", "colocated.max_batch=32", "colocated.balancer=random",
       "colocated.units.autoscaler.policy=hpa", "colocated.units.autoscaler.targets.waiting=4",
       "colocated.units.autoscaler.initial=2", "colocated.units.autoscaler.max=8"});
  check_manifest(sample_manifest("vllm:num_requests_waiting", "cpu"), {"colocated.units=2"});
}

TEST_CASE("KEDA's query counts only if it is a plain sum or mean of a gauge") {
  const auto with_trigger = [](const std::string& type, const std::string& query) {
    return with_container("image: vllm/vllm-openai, args: [Qwen/Qwen3-8B]") +
           fmt::format(
               "---\nkind: ScaledObject\nspec:\n  scaleTargetRef: {{name: a}}\n  triggers:\n"
               "    - {{type: prometheus, metricType: {}, metadata: {{threshold: '0.7', query: "
               "'{}'}}}}\n",
               type, query);
  };
  const std::string key = "colocated.units.autoscaler.";
  check_manifest(with_trigger("AverageValue", "sum by (m) (vllm:kv_cache_usage_perc{a=\"b\"})"),
                 {key + "targets.kv_use=0.7", key + "external=true", key + "max=100"});
  check_manifest(with_trigger("Value", "avg(vllm:num_requests_running)"),
                 {key + "targets.running=0.7", key + "external="});
  for (const char* query : {"max(vllm:num_requests_running)", "100 * vllm:kv_cache_usage_perc",
                            "sum(a) + sum(vllm:num_requests_running)"})
    check_manifest(with_trigger("AverageValue", query), {"colocated.units=4"});
}

TEST_CASE("KEDA's lowest target decides and is shared by the ranks whose gauges it sums") {
  const auto scaled = [](const std::string& type, const std::string& query,
                         const std::string& annotations = "") {
    std::string text =
        with_container("image: vllm/vllm-openai, args: [Qwen/Qwen3-8B, --data-parallel-size=2]") +
        "---\nkind: ScaledObject\nmetadata: {annotations: {" + annotations +
        "}}\nspec:\n  scaleTargetRef: {name: a}\n  triggers:\n";
    for (const double target : {0.8, 0.9})
      text += fmt::format(
          "    - {{type: prometheus, metricType: {}, metadata: {{threshold: {}, query: '{}'}}}}\n",
          type, target, query);
    return text;
  };
  const std::string key = "colocated.units.autoscaler.";
  const std::string mean = "avg(vllm:num_requests_running)";
  check_manifest(scaled("Value", mean), {key + "targets.running=0.8"});
  check_manifest(scaled("AverageValue", "sum(vllm:kv_cache_usage_perc)"),
                 {key + "targets.kv_use=0.4"});
  check_manifest(scaled("Value", mean, "autoscaling.keda.sh/paused-replicas: '3'"),
                 {key + "min=6", key + "max=6"});
  check_manifest(scaled("Value", mean, "autoscaling.keda.sh/paused: 'true'"),
                 {"colocated.units=8"});
}

TEST_CASE("a pool is what runs of it and has one kind of GPU") {
  const std::string canary =
      "apiVersion: v1\nkind: Pod\nmetadata: {name: b}\nspec: {containers: [{image: "
      "vllm/vllm-openai, args: "
      "[Qwen/Qwen3-8B]}]";
  const std::string pods = with_container("image: vllm/vllm-openai, args: [Qwen/Qwen3-8B]");
  const std::string scaler =
      "---\nkind: ScaledObject\nspec: {scaleTargetRef: {name: a}, triggers: [{type: prometheus, "
      "metadata: {threshold: 5, query: 'sum(vllm:num_requests_waiting)'}}]}\n";
  check_manifest(pods + "---\n" + canary + "}\nstatus: {phase: Failed}\n", {"colocated.units=4"});
  check_manifest(canary + "}\n---\n" + pods + scaler, {"colocated.units=5"});
  const auto on = [&](const std::string& name, const std::string& gpu) {
    return "---\n" + boost::replace_first_copy(canary, "name: b", "name: " + name) +
           ", nodeSelector: {nvidia.com/gpu.product: " + gpu + "}}\n";
  };
  CHECK_THROWS_WITH(
      launch::import_commands(on("a", "NVIDIA-L40S") + on("b", "NVIDIA-H200"), "fleet.yaml"),
      Catch::Contains("others of their pool on l40s"));
}

TEST_CASE("Compose's .env is read by lines and chooses the profiles") {
  const TempDir dir;
  dir.write(
      ".env",
      "NOTE=don't mind\nARGS=--max-num-seqs 24 # few\nexport TP = \"2\"\nCOMPOSE_PROFILES=gpu\n");
  const std::string service =
      "{image: vllm/vllm-openai, environment: [TP], entrypoint: [sh, -c], command: ['vllm serve "
      "Qwen/Qwen3-8B -tp $$TP $ARGS ${TP:+--max-model-len 4096} ${NO:+-pp 2}'], profiles: ";
  const Path file = dir.write(
      "compose.yaml", fmt::format("services:\n  a: {0}[gpu]}}\n  b: {0}[debug]}}\n", service));
  const launch::ImportedFleet fleet = launch::import_commands(read_file(file), file);
  const Scenario scenario = read_scenario(fleet.keys);
  CHECK(scenario.pools.front().units.fixed == 1);
  CHECK(design_pool(scenario, scenario.pools.front()).layout.gpus == 2);
  CHECK_THAT(to_yaml(fleet.keys), Catch::Contains("max_batch: 24") && Catch::Contains("4096"));
}

TEST_CASE("a model's URL is not repeated") {
  CHECK_THROWS_WITH(
      launch::import_commands("vllm serve https://u:hidden@host/m?sig=hidden", "a.sh"),
      Catch::Contains("URL") && !Catch::Contains("hidden"));
}

TEST_CASE("a container's variables are expanded as the kubelet and then its shell would") {
  check_manifest(
      with_container(R"(command: [/bin/sh, -ec, 'vllm serve $M -tp $((${N:-1} * 2)) "$@"', --],
      args: [--max-num-seqs=$(B)], resources: {limits: {nvidia.com/gpu: 4}},
      envFrom: [{configMapRef: {name: c}}], env: [{name: N, value: '2'}, {name: B, value: $(N)0}])") +
          "---\nkind: ConfigMap\nmetadata: {name: c}\ndata: {M: Qwen/Qwen3-8B, N: '1'}\n",
      {"colocated.gpus=4", "colocated.max_batch=20", "colocated.units=4"});
}

TEST_CASE("the replicas of a StatefulSet can be an instance's nodes") {
  check_manifest(
      with_container("command: [sglang, serve, --model, deepseek-ai/DeepSeek-R1, --tp, '16', "
                     "--nnodes, '2'], resources: {limits: {nvidia.com/gpu: 8}}",
                     "StatefulSet"),
      {"colocated.gpus=16", "colocated.units=2"});
}

TEST_CASE("a list of objects counts a Deployment once and not its pods again") {
  const std::string container =
      R"("containers": [{"command": ["vllm", "serve", "Qwen/Qwen3-8B"]}])";
  check_manifest(
      R"({"apiVersion": "v1", "kind": "List", "items": [{"kind": "Pod", "metadata": {"name": "a-1",
      "ownerReferences": [{"kind": "Deployment", "name": "a"}]}, "spec": {)" +
          container +
          R"(}}, {"kind": "Deployment", "metadata": {"name": "a"}, "spec": {"replicas": 3, "template": {"spec": {)" +
          container + "}}}}]}",
      {"colocated.units=3"});
}

TEST_CASE("an endpoint picker's weights become the balancer's") {
  check_manifest(sample_manifest() + R"(---
kind: EndpointPickerConfig
plugins: [{type: queue-scorer}, {type: precise-prefix-cache-scorer, name: p}]
schedulingProfiles: [{plugins: [{pluginRef: queue-scorer}, {pluginRef: p, weight: 5}]}]
)",
                 {"colocated.balancer.policy=llm_d", "colocated.balancer.queue_weight=1",
                  "colocated.balancer.kv_weight=0", "colocated.balancer.prefix_weight=5",
                  "colocated.balancer.exact=true"});
}

TEST_CASE("a Compose file has its merge keys and its .env") {
  const TempDir dir;
  dir.write(".env", "TP=2\n");
  const Path file =
      dir.write("compose.yaml", R"(x-common: &common {image: vllm/vllm-openai, scale: 3}
services:
  llm:
    <<: *common
    command: >
      --model Qwen/Qwen3-8B -tp ${TP:-1}
      --max-num-seqs ${BATCH:-48}
  web: {image: nginx}
)");
  const Node keys = launch::import_files({{file, read_file(file)}}, {}).keys;
  CHECK(keys.find("colocated.gpus")->text == "2");
  CHECK(keys.find("colocated.max_batch")->text == "48");
  CHECK(keys.find("colocated.units")->text == "3");
}

TEST_CASE("no secret of a manifest is printed") {
  const TempDir dir;
  const Path file = dir.write(
      "a.yaml",
      with_container(
          R"(command: [bash, -c, 'login $HF_TOKEN; vllm serve Qwen/Qwen3-8B --enforce-eager $HF_TOKEN --api-key hunter2 --other hunter2'],
      env: [{name: HF_TOKEN, value: hunter2}, {name: VLLM_API_KEY, value: hunter2}, {name: NCCL_X, value: hunter2}])") +
          "---\nkind: Secret\nstringData: {token: hunter2}\n");
  const ProcessResult result = run_epsim({"init", "--launch", file, "--out", dir / "s.yaml"});
  REQUIRE(result.status == 0);
  CHECK_THAT(result.out + result.err, !Catch::Contains("hunter2"));
}

TEST_CASE("what a manifest leaves open is refused with its cause") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {sample_manifest("NVIDIA-L40S", "NVIDIA-A10G"),
       "fleet.yaml:12: the GPU 'NVIDIA-A10G' is not built in"},
      {sample_manifest("replicas: 2", "replicas: two"), "fleet.yaml:6: replicas"},
      {sample_manifest("$(BATCH)", "$(OTHER)"), "takes a number"},
      {sample_manifest("--max-num-seqs, $(BATCH)", "-tp, '8'"),
       "takes 8 GPUs, and its pods have 2"},
      {sample_manifest() + "---\n" + sample_manifest(), "is also at"},
      {sample_manifest("replicas: 2", "replicas: {{ .Values.n }}"), "helm template"},
      {"apiVersion: v1\nkind: Kustomization\n", "kubectl kustomize"},
      {"apiVersion: v1\nkind: RayService\nmetadata: {name: r}\n", "the RayService 'r'"},
      {"apiVersion: v1\nkind: LLMInferenceService\nspec: {baseRefs: [{name: b}]}\n",
       "'b' is not given"}};
  for (const auto& each : cases) {
    CHECK_THAT(refusal([&] { launch::import_commands(each.first, "fleet.yaml"); }),
               Catch::Contains(each.second));
  }
}

TEST_CASE("an autoscaler comes back from Kubernetes as it went") {
  const launch::Engine& engine = launch::all_engines()[GENERATE(0, 1)];
  const Scenario given =
      load_scenario("one-node", {"software=" + engine.name, "colocated.balancer=round_robin",
                                 "colocated.units={autoscaler: {policy: hpa, max: 9, initial: 3, "
                                 "external: true, targets: {running: 40, kv_use: 0.75}, "
                                 "behavior: {scale_down: {window: 2min, select: min, tolerance: "
                                 "0.2, policies: [{pods: 1, period: 1min}]}}}}"});
  const std::string text = launch::export_scenario(given, engine, {.on_kubernetes = true}).text();
  const Scenario back = read_scenario(launch::import_commands(text, "fleet.yaml").keys);
  CHECK(to_yaml(show_settings(*back.pools[0].units.autoscaler)) ==
        to_yaml(show_settings(*given.pools[0].units.autoscaler)));
  CHECK(back.pools[0].balancer.name == "round_robin");
}

TEST_CASE("public manifests give the fleets that they describe") {
  const Path table = public_data("production/expected.csv");
  const std::vector<std::string> lines = split(trimmed(read_file(table)), '\n');
  int checked = 0;
  for (const std::string& line : lines) {
    const std::vector<std::string> cells = split(line, ',');  // only the last has commas of its own
    if (!cells[1].starts_with("manifests/")) continue;
    CAPTURE(cells[0], cells[11]);
    std::vector<launch::LaunchFile> files;
    for (const std::string& name : split(cells[1], ';'))
      files.push_back({name, read_file(table.parent_path() / name)});
    const launch::ImportedFleet fleet = launch::import_files(files, {});
    const Scenario scenario = read_scenario(fleet.keys);
    const PoolSettings& pool = scenario.pools[*scenario.find_pool(cells[11])];
    const Layout layout = design_pool(scenario, pool).layout;
    const auto cell = [&](std::size_t column) { return std::stoi(cells[column]); };
    CHECK(fleet.keys.find("software")->text == cells[8]);
    CHECK(scenario.model == find_checkpoint(cells[9])->model);
    CHECK(pool.units.fixed == std::max(1, cell(12)));
    CHECK((layout.nodes == cell(13) ||
           fleet.not_modelled_text().find("the " + cells[13] + " pods") != std::string::npos));
    CHECK(layout.gpus == cell(14));
    CHECK(layout.attention_tp == (cells[8] == "sglang" ? cell(15) / cell(16) : cell(15)));
    CHECK(layout.ranks() == cell(16));
    CHECK(layout.ep == cell(17));
    CHECK(layout.pp == cell(18));
    CHECK_THAT(fleet.not_modelled_text(), !Catch::Contains("the word"));
    ++checked;
  }
  CHECK(checked == 15);
}

}  // namespace epsim::testing
