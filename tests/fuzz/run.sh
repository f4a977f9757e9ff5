#!/usr/bin/env bash
# Usage: run.sh SECONDS [PARSER...]. Fuzzes each parser, starting from seeds/ and the shipped files;
# see `./dev fuzz`. An input that fails is saved as build-fuzz/PARSER-crash-*, and
# `EPSIM_FUZZ=PARSER build-fuzz/epsim_fuzz FILE` runs it again with a fuller report.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
epsim=$root/build/epsim
seconds=$1
shift
(($#)) || set -- units scenario deployment model platform software launch trace sessions runs \
  results kernels experts metrics api

# add_shipped_seeds PARSER: into the current folder. Small inputs run fastest.
add_shipped_seeds() {
  local each
  case $1 in
    units)
      for each in 60ms '1h 30min' 80GiB 400Gbps 3.35TB/s 989TFLOPS 14:00:30 +2h; do
        printf %s "$each" >"${each//\//-}"
      done
      ;;
    scenario)
      # A file for each section, with every key written out.
      for each in agents-per-node trace-replay \
        deepseek-day-{autoscaled,night-training,node-loss}; do
        "$epsim" check "$each" |
          awk -v name="$each" '/^[a-z]/ { file = name "-" NR } !/^#/ { print >file }'
      done
      cp "$root"/tests/fuzz/seeds/deployment/* .
      ;;
    deployment) cp "$root"/scenarios/{agents-per-node,one-node}.yaml . ;;
    model) cp "$root"/workloads/models/*.yaml . ;;
    platform) "$epsim" platform --gpu h20 --nodes 4 --out h20.xml ;;
    software) cp "$root"/platforms/software/{ideal,sglang-2025-05,parts/libraries-2025-02}.yaml . ;;
    launch)
      for each in vllm sglang trtllm; do
        "$epsim" export one-node --for "$each" >"one-node-$each"
        "$epsim" export trace-replay --for "$each" >"disaggregated-$each"
      done
      "$epsim" export trace-replay --for vllm --as kubernetes >manifests
      cp "$root/workloads/samples/deployment.yaml" .
      ;;
    trace)
      for each in conversations.jsonl lengths.csv requests.csv; do
        head -n 6 "$root/workloads/samples/$each" >"$each"
      done
      ;;
    runs) sed -n '1p;3p' "$root/workloads/samples/measured-runs.csv" >disaggregated.csv ;;
  esac
}

# sources_of PARSER: the code and data whose words its inputs are made of.
sources_of() {
  case $1 in
    units) echo sim/core/quantities.cpp ;;
    scenario | deployment) echo sim/{cache,experts,fleet,instance,metrics,policy,scenario} \
      sim/{training,workload,model/formats.hpp,model/layout.cpp} ;;
    model) echo sim/model ;;
    platform | software) echo sim/hardware sim/model/kernel_family.hpp ;;
    launch) echo analysis/launch ;;
    trace | sessions) echo sim/workload/{trace,sessions} sim/io/date_reader.cpp ;;
    metrics) echo analysis/monitoring ;;
    api) echo analysis/serve/api_request.cpp ;;
    runs) echo analysis/runs/{runs_file.cpp,run_scenario.cpp,run_row.hpp} ;;
    results) echo analysis/runs/*_result.cpp ;;
    kernels) echo analysis/calibrate sim/hardware/kernel_fits.hpp \
      sim/model/{formats,kernel_family}.hpp ;;
    experts) echo sim/experts/logical_count.cpp sim/io/expert_dump.cpp ;;
  esac
}

# dictionary PARSER: the names and flags in those sources, so that it is never out of date.
dictionary() (
  cd "$root"
  sources_of "$1" | xargs grep -rhoE '"[-a-zA-Z][-a-zA-Z0-9_./]{0,60}"|--[a-z][-a-z0-9_.]+' |
    grep -v '\.hpp' | tr -d '"' | sort -u | sed 's/.*/"&"/'
)

# fuzz PARSER SECONDS [FLAG...]. Leaks are looked for once, at the end, since each cache that grows
# would start a search. At its usual threshold, libFuzzer spends up to half of the time searching
# its list of rare features.
fuzz() {
  EPSIM_FUZZ=$1 EPSIM_FUZZ_WORDS=$1.dict ./epsim_fuzz -max_total_time="$2" -dict="$1.dict" \
    -max_len=4096 -timeout=10 -rss_limit_mb=2048 -detect_leaks=0 -reload=0 \
    -entropic_scale_per_exec_time=1 -entropic_feature_frequency_threshold=4 \
    -print_final_stats=1 -artifact_prefix="$1-" "${@:3}" "corpus/$1"
}

# Most parsers read a file, which is quickest in memory.
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
# A stack for every allocation, and a long quarantine for freed ones, would cost more than parsing.
export ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=8
ASAN_OPTIONS+=:allocator_release_to_os_interval_ms=-1

cd "$root/build-fuzz"
for parser; do
  mkdir -p "corpus/$parser"
  seeds=$root/tests/fuzz/seeds/$parser
  [[ ! -d $seeds ]] || cp "$seeds"/* "corpus/$parser"
  (cd "corpus/$parser" && add_shipped_seeds "$parser")
  dictionary "$parser" >"$parser.dict"
  # The second part keeps only inputs that are accepted; see mutator.hpp.
  fuzz "$parser" $(((seconds + 2) / 3))
  EPSIM_FUZZ_ONLY_ACCEPTED=1 fuzz "$parser" $((seconds * 2 / 3 + 1)) -mutate_depth=2
done
