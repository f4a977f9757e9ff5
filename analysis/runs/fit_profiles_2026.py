#!/usr/bin/env python3
"""Refits the dated engine profiles to whole runs, and rebuilds the table of validated groups.

usage: fit_profiles_2026.py EPSIM RUNS PLATFORMS

RUNS is a file as docs/calibration.md describes, and PLATFORMS the folder to rewrite. The fit starts
from the profiles that are built into EPSIM. The errors of all runs, and of each model and GPU when
it is left out, are printed as Markdown tables.

`epsim calibrate --all-profiles` does the fit. This only writes its answer as the shipped files.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

Run = dict[str, str]
Json = Any

PROFILES = {
    "sglang-2026-03": "SGLang up to 0.5.9",
    "sglang-2026-06": "SGLang 0.5.10 to 0.5.12",
    "trtllm-2025-12": "TensorRT-LLM up to its first candidates for 1.2",
    "trtllm-2026-06": "TensorRT-LLM from then to its candidates for 1.3",
    "vllm-2025-12": "vLLM up to 0.13",
    "vllm-2026-06": "vLLM 0.14 to 0.21",
}
LATER_PROFILES = ["vllm-2026-08"]  # with the costs of their base, and newer defaults
PUBLISHED = {
    "sglang-2026-06": {
        "graphs.max_tokens": "2048  # published: --piecewise-cuda-graph-max-tokens, with MLA",
        "graphs.plain_tp_only": "true  # published for 0.5.10",
    },
    "vllm-2025-12": {
        "host.overlaps": "false  # published: unless --async-scheduling",
        "engine.snapshots.forks": "false  # published: they came in June 2026",
        "memory.keeps_expert_workspace": "false  # published: before 0.13",
        "memory.per_logit": "38B  # fitted to start-up logs: its sampler sorts the logits",
    },
}


def profile_text(name: str, parameters: Json) -> str:
    lines = [
        f"# {PROFILES[name]}. Its numbers are fitted to whole runs by",
        "# analysis/runs/fit_profiles_2026.py (docs/calibration.md). Do not edit it by hand.",
        f"base: parts/{name.split('-')[0]}.yaml",
    ]
    settings = {key: each["fitted"] for key, each in parameters.items()} | PUBLISHED.get(name, {})
    for key, value in sorted(settings.items()):
        section, _, leaf = key.rpartition(".")
        if section and f"{section}:" not in lines:
            lines.append(f"{section}:")
        lines.append(f"{'  ' if section else ''}{leaf}: {value}")
    return "\n".join(lines) + "\n"


def errors_of(answers: list[Json], latency: str) -> list[float]:
    """Of the mean where that was measured, and otherwise of the median."""
    errors = []
    for answer in answers:
        measured, simulated = answer["measured"], answer["simulated"]
        name = f"{latency}_mean_ms" if measured[f"{latency}_mean_ms"] else f"{latency}_median_ms"
        if measured[name] and simulated[name]:
            errors.append(abs(simulated[name] / measured[name] - 1))
    return errors


def features_of(run: Run) -> set[str]:
    """What a scenario may have that a whole group lacks; see sim/results/accuracy.cpp."""
    flags = {"speculation": run["drafts"] != "0", "dp_attention": run["dp_attention"] == "1"}
    return {run["weights"]} | {name for name, is_set in flags.items() if is_set}


def groups_text(runs: list[Run], left_out: Json) -> str:
    lines = [
        "Median relative errors on left-out runs of docs/accuracy.md, by fit_profiles_2026.py",
        "profiles,mode,model,gpu,left_out,runs,tpot_median_error,ttft_median_error,had",
    ]
    # A group with no model, or no GPU, stands in for one that was not measured.
    for columns, left in (
        (("model", "gpu"), "model"),
        (("model",), "gpu"),
        (("gpu",), "model"),
        ((), "model"),
    ):
        answers = left_out[left]["runs"]
        groups: dict[str, list[int]] = defaultdict(list)
        for index, run in enumerate(runs):
            profiles = [*PROFILES, *LATER_PROFILES]
            dated = " ".join(name for name in profiles if name.startswith(run["engine"]))
            names = [run[key] if key in columns else "" for key in ("model", "gpu")]
            groups[",".join([dated, answers[index]["mode"], *names, left])].append(index)
        for group, members in sorted(groups.items()):
            own = [answers[index] for index in members]
            tpot, ttft = errors_of(own, "tpot"), errors_of(own, "ttft")
            if len(tpot) >= 5 and len(ttft) >= 3:
                medians = f"{statistics.median(tpot):.3f},{statistics.median(ttft):.3f}"
                had = sorted({each for index in members for each in features_of(runs[index])})
                lines.append(f"{group},{len(tpot)},{medians},{' '.join(had)}")
    return "\n".join(lines) + "\n"


def print_table(title: str, groups: dict[str, Json]) -> None:
    latencies = "TPOT, median | TPOT, mean | TTFT, median | TTFT, mean"
    print(f"\n| {title} | Runs | {latencies} | Throughput, median |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, group in groups.items():
        errors = [group[what][of] for what in ("tpot", "ttft") for of in ("median", "mean")]
        errors.append(group["throughput"]["median"])
        cells = ["" if error is None else f"{error:.1%}" for error in errors]
        print(f"| {name} | {group['tpot']['runs']:,} | " + " | ".join(cells) + " |")


def main(epsim: str, runs_file: str, platforms: str) -> None:
    with open(runs_file, encoding="utf-8", newline="") as file:
        runs = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory() as out:
        flags = ["--runs", runs_file, "--all-profiles", "--leave-out", "--out", out, "--json"]
        fit = json.loads(subprocess.check_output([epsim, "calibrate", *flags]))
    for name, parameters in fit["profiles"].items():
        text = profile_text(name, parameters)
        Path(platforms, "software", name + ".yaml").write_text(text, encoding="utf-8")
    groups = groups_text(runs, fit["each_left_out"])
    Path(platforms, "validated-groups.csv").write_text(groups, encoding="utf-8")
    skew = fit["parameters"]["experts.skew.experts"]["fitted"]
    print(f"Set random_prompt_skew to {skew} in analysis/runs/measured_run.hpp.")

    table = {"**all**": fit["errors"]["overall"]}
    for grouping in ("mode", "engine", "gpu", "model"):
        table |= fit["errors"][grouping]
    print_table("Runs of", table)
    table = {}
    for grouping, each in fit["each_left_out"].items():
        table |= {f"**each {grouping}**": each["errors"]["overall"]} | each["errors"][grouping]
    print_table("Left out", table)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
