#!/usr/bin/env bash
# Usage: run.sh SECONDS [PARSER...]. Fuzzes each parser from the shipped files; see `./dev fuzz`.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
seconds=$1
shift
(($#)) || set -- units scenario platform trace
cd "$root/build-fuzz"
mkdir -p corpus/{units,scenario,platform,trace} scratch

for text in 60ms '1h 30min' 80GiB 400Gbps 3.35TB/s 989TFLOPS 14:00:30 +2h; do
  printf %s "$text" >"corpus/units/${text//\//-}"
done
for scenario in "$root"/scenarios/*.yaml; do
  "$root/build/epsim" check "$scenario" >"corpus/scenario/${scenario##*/}"
done
"$root/build/epsim" platform --gpu h20 --nodes 4 --out corpus/platform/h20.xml
for sample in "$root"/workloads/samples/*; do
  head -n 6 "$sample" >"corpus/trace/${sample##*/}"
done

for parser; do
  TMPDIR=$PWD/scratch EPSIM_FUZZ=$parser ./epsim_fuzz -max_total_time="$seconds" -max_len=8192 \
    -timeout=10 -rss_limit_mb=2048 -artifact_prefix="$parser-" "corpus/$parser"
done
