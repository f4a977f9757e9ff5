#!/usr/bin/env python3
"""Refits the dated engine profiles to whole runs, and rebuilds the table of validated groups.

usage: fit_profiles_2026.py EPSIM RUNS PLATFORMS

RUNS is a file as docs/calibration.md describes, and PLATFORMS the folder to rewrite. The fit
starts from the values that are there. The errors of all runs, and of each model and GPU when it is
left out, are printed as Markdown tables.

`epsim calibrate --runs` fits one profile. This fits all six at once, because no one engine's runs
cover enough models and GPUs: each profile is drawn towards the other of its engine, and less
strongly towards those of the other engines.
"""

import csv
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Run = dict[str, str]
Array = NDArray[np.float64]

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
    "vllm-2025-12": {"host.overlaps": "false  # published: unless --async-scheduling"},
}


@dataclass(frozen=True)
class Parameter:
    """It is fitted as the logarithm of its value plus `floor`, so that it can reach 0."""

    key: str
    unit: str
    prior: float
    spread: float  # of that logarithm
    floor: float = 0
    most: float = 1000
    power: int = 1  # times grow with the value, or for -1 with its inverse
    bears_on: Callable[[Run], object] = bool  # the other runs need not be simulated again


def is_disaggregated(run: Run) -> bool:
    return bool(run["prefill_workers"])


def has_drafts(run: Run) -> bool:
    return run["drafts"] != "0"


def has_experts(run: Run) -> bool:
    return not run["model"].startswith("llama")


def has_nvfp4(run: Run) -> bool:
    return run["weights"] == "nvfp4"


def may_span_nodes(run: Run) -> bool:
    return is_disaggregated(run) and run["gpu"] != "gb200"


# A property of the benchmark's prompts, and so one value for all profiles. It is printed, and
# belongs in run_scenario.cpp.
SKEW = Parameter("experts.skew.experts", "", 0.88, 0.3, most=3, bears_on=has_experts)
# Assumed: the priors and their spreads.
PARAMETERS = [
    Parameter("in_service.launch", "", 1, 0.3),
    Parameter("in_service.compute", "", 1, 0.15, most=1.3, power=-1),
    Parameter("in_service.prefill", "", 0.85, 0.2, most=1.2, power=-1),
    Parameter("in_service.experts", "", 1, 0.3, bears_on=has_experts),
    Parameter("in_service.collective_latency", "", 1.3, 0.5),
    Parameter("in_service.fp4_launch", "us", 1, 0.7, floor=1, bears_on=has_nvfp4),
    Parameter("in_service.block_fp8_launch", "us", 1, 1, floor=1, bears_on=has_experts),
    Parameter("in_service.network_ramp", "us", 20, 1, floor=5, bears_on=may_span_nodes),
    Parameter("in_service.draft_gap", "ms", 0.3, 1, floor=0.1, bears_on=has_drafts),
    Parameter("in_service.draft_request_gap", "us", 10, 1, floor=3, bears_on=has_drafts),
    Parameter("small_kernels.launch", "us", 2, 0.4, floor=0.1),
    Parameter("request_overhead", "us", 3, 1, floor=1),
    Parameter("host.request", "us", 15, 1, floor=2),
    Parameter("host.launch", "us", 50, 0.7, floor=2),
    Parameter("host.exposed", "", 0.1, 0.8, floor=0.1, most=1),
    Parameter("front_end.latency", "ms", 10, 1, floor=2),
    Parameter("front_end.prompt_token", "us", 2.5, 1, floor=0.3),
    Parameter("handoff.latency", "ms", 80, 1, floor=10, most=900, bears_on=is_disaggregated),
    Parameter("handoff.bandwidth", "", 0.5, 0.7, most=1, power=-1, bears_on=is_disaggregated),
    SKEW,
]
FLOOR = np.array([each.floor for each in PARAMETERS])
POWER = np.array([each.power for each in PARAMETERS])
SPREAD = np.array([each.spread for each in PARAMETERS])
PRIOR = np.log([each.prior + each.floor for each in PARAMETERS])
LOWEST = np.log([each.floor or 0.05 for each in PARAMETERS])
HIGHEST = np.log([each.most + each.floor for each in PARAMETERS])

FIGURES = (
    ("tpot_mean_ms", "tpot_median_ms"),
    ("ttft_mean_ms", "ttft_median_ms"),
    ("tokens_per_s_per_gpu",),
)
# Assumed: how far a good model's figures still lie from a measurement; what one run counts for,
# since its neighbours are nearly the same measurement; and by how much of a parameter's spread
# engines differ, and the two dates of one engine.
USUAL_MISS = np.array([0.05, 0.2, 0.1])
RUN_WEIGHT = 0.3
ENGINES_DIFFER = 0.35
DATES_DIFFER = 0.4


def profile_of(run: Run) -> int:
    """As `validate --runs` chooses it."""
    own = f"{run['engine']}-{run['date'][:7]}"
    return next(index for index, name in enumerate(PROFILES) if name >= own)


def settings_at(position: Array) -> dict[str, str]:
    values = np.maximum(0, np.exp(position) - FLOOR).round(6)
    return {each.key: f"{value:.3g}{each.unit}" for each, value in zip(PARAMETERS, values)}


def miss(run: Run, simulated: dict[str, float | None], names: tuple[str, ...]) -> float:
    for name in names:
        if run[name] and (value := simulated[name]):
            return float(np.log(value / float(run[name])))
    return np.nan


def simulate(epsim: str, runs: list[Run], positions: Array) -> Array:
    """The logarithms of simulated over measured, with NaN where either is missing."""
    misses = np.full((len(runs), len(FIGURES)), np.nan)
    for profile, position in enumerate(positions):
        members = [index for index, run in enumerate(runs) if profile_of(run) == profile]
        if not members:
            continue
        with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as file:
            writer = csv.DictWriter(file, list(runs[0]))
            writer.writeheader()
            writer.writerows(runs[index] for index in members)
            file.flush()
            command = [epsim, "validate", "--runs", file.name, "--json"]
            for key, value in settings_at(position).items():
                command += ["--set", f"{'' if key == SKEW.key else 'software.'}{key}={value}"]
            answers = json.loads(subprocess.check_output(command))["runs"]
        for index, answer in zip(members, answers):
            misses[index] = [miss(runs[index], answer["simulated"], names) for names in FIGURES]
    return misses


def balanced_sample(runs: list[Run]) -> list[Run]:
    """Three times the root of each group's size, so that the largest groups do not decide all."""
    groups: dict[tuple[object, ...], list[Run]] = defaultdict(list)
    for run in runs:
        names = [run[key] for key in ("engine", "model", "weights", "gpu")]
        groups[(*names, is_disaggregated(run))].append(run)
    return [
        run
        for group in groups.values()
        for run in random.Random(0).sample(group, min(len(group), round(3 * len(group) ** 0.5)))
    ]


def prior_precision() -> Array:
    apart = np.array([each is not SKEW for each in PARAMETERS]) + 1e-6

    def covariance(one: str, other: str) -> Array:
        same_engine = one.split("-")[0] == other.split("-")[0]
        own = same_engine * ENGINES_DIFFER**2 + (one == other) * DATES_DIFFER**2
        return np.diag(SPREAD**2 * (1 + apart * own))

    return np.linalg.inv(np.block([[covariance(a, b) for b in PROFILES] for a in PROFILES]))


class Fit:
    """Times add up, so each miss is taken as linear in the values, or in the inverse of a rate."""

    def __init__(self, epsim: str, runs: list[Run], positions: Array) -> None:
        self.runs = runs
        self.profiles = np.array([profile_of(run) for run in runs])
        self.positions = positions
        self.misses = simulate(epsim, runs, positions)
        self.slopes = np.zeros((*self.misses.shape, len(PARAMETERS)))
        for index, parameter in enumerate(PARAMETERS):
            members = [row for row, run in enumerate(runs) if parameter.bears_on(run)]
            moved = positions.copy()
            # A long step, since a small change can reorder a run's requests and so add noise.
            step = min(0.4, 0.7 * parameter.spread)
            moved[:, index] += np.where(moved[:, index] + step > HIGHEST[index], -step, step)
            change = simulate(epsim, [runs[row] for row in members], moved) - self.misses[members]
            way = (np.exp(POWER * moved) - np.exp(POWER * positions))[self.profiles[members], index]
            self.slopes[members, :, index] = np.nan_to_num(change / way[:, None])
        for _ in range(3):
            self.positions = self.best(lambda run: True)
            self.misses = simulate(epsim, runs, self.positions)

    def best(self, counts: Callable[[Run], bool]) -> Array:
        """Gauss-Newton within the bounds. A large miss, such as a cold start, counts linearly."""
        counted = np.isfinite(self.misses) & np.array([[counts(run)] for run in self.runs])
        precision = prior_precision()
        size = len(PARAMETERS)
        best = self.positions
        for _ in range(30):
            scaled = np.exp(POWER * best)
            moved = (scaled - np.exp(POWER * self.positions))[self.profiles]
            misses = (self.misses + np.einsum("rfp,rp->rf", self.slopes, moved)) / USUAL_MISS
            bend = precision.copy()
            uphill = precision @ (best - PRIOR).ravel()
            for profile in range(len(PROFILES)):
                own = counted & (self.profiles == profile)[:, None]
                slopes = (self.slopes / USUAL_MISS[:, None])[own] * POWER * scaled[profile]
                weighted = slopes.T * RUN_WEIGHT / np.hypot(1, misses[own])
                block = slice(profile * size, (profile + 1) * size)
                bend[block, block] += weighted @ slopes
                uphill[block] += weighted @ misses[own]
            free = np.where(uphill > 0, (best > LOWEST).ravel(), (best < HIGHEST).ravel())
            step = np.zeros_like(uphill)
            step[free] = np.linalg.solve(bend[np.ix_(free, free)], -uphill[free])
            step /= max(1, 2 * np.abs(step).max())
            best = np.clip(best + step.reshape(best.shape), LOWEST, HIGHEST)
        return best


def left_out_misses(epsim: str, runs: list[Run], fit: Fit, column: str) -> Array:
    misses = np.empty((len(runs), len(FIGURES)))
    for name in sorted({run[column] for run in runs}):
        members = [index for index, run in enumerate(runs) if run[column] == name]
        positions = fit.best(lambda run: run[column] != name)
        misses[members] = simulate(epsim, [runs[index] for index in members], positions)
    return misses


def read_position(path: Path) -> Array:
    position = PRIOR.copy()
    for index, each in enumerate(PARAMETERS):
        section, _, name = each.key.rpartition(".")
        lead = rf"{section}:\n(?:  .*\n)*?  " if section else ""
        if found := re.search(rf"^{lead}{name}: ([\d.e+-]+)", path.read_text(), re.MULTILINE):
            position[index] = np.log(float(found[1]) + each.floor)
    return position


def profile_text(name: str, position: Array) -> str:
    lines = [
        f"# {PROFILES[name]}. Its numbers are fitted to whole runs by",
        "# analysis/runs/fit_profiles_2026.py (docs/calibration.md). Do not edit it by hand.",
        f"base: parts/{name.split('-')[0]}.yaml",
    ]
    settings = {**settings_at(position), **PUBLISHED.get(name, {})}
    del settings[SKEW.key]
    for key, value in sorted(settings.items()):
        section, _, leaf = key.rpartition(".")
        if section and f"{section}:" not in lines:
            lines.append(f"{section}:")
        lines.append(f"{'  ' if section else ''}{leaf}: {value}")
    return "\n".join(lines) + "\n"


def errors_of(misses: Array) -> list[list[float]]:
    return [list(np.abs(np.expm1(figure[np.isfinite(figure)]))) for figure in misses.T]


def mode_of(run: Run) -> str:
    return "disaggregated" if is_disaggregated(run) else "colocated"


def features_of(run: Run) -> set[str]:
    """What a scenario may have that a whole group lacks; see sim/results/accuracy.cpp."""
    flags = {"speculation": has_drafts(run), "dp_attention": run["dp_attention"] == "1"}
    return {run["weights"]} | {name for name, is_set in flags.items() if is_set}


def groups_text(runs: list[Run], left_out: dict[str, Array]) -> str:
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
        groups: dict[str, list[int]] = defaultdict(list)
        for index, run in enumerate(runs):
            profiles = [*PROFILES, *LATER_PROFILES]
            dated = " ".join(name for name in profiles if name.startswith(run["engine"]))
            names = [run[key] if key in columns else "" for key in ("model", "gpu")]
            groups[",".join([dated, mode_of(run), *names, left])].append(index)
        for group, members in sorted(groups.items()):
            tpot, ttft, _ = errors_of(left_out[left][members])
            if len(tpot) >= 5 and len(ttft) >= 3:
                medians = f"{statistics.median(tpot):.3f},{statistics.median(ttft):.3f}"
                had = sorted({each for index in members for each in features_of(runs[index])})
                lines.append(f"{group},{len(tpot)},{medians},{' '.join(had)}")
    return "\n".join(lines) + "\n"


def print_table(title: str, groupings: list[tuple[list[str], Array]]) -> None:
    latencies = "TPOT, median | TPOT, mean | TTFT, median | TTFT, mean"
    print(f"\n| {title} | Runs | {latencies} | Throughput, median |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for names, misses in groupings:
        for name in sorted(set(names)):
            errors = errors_of(misses[np.array(names) == name])
            cells = [f"{statistics.median(each):.1%}" if each else "" for each in errors]
            cells.insert(2, f"{statistics.mean(errors[1]):.1%}" if errors[1] else "")
            cells.insert(1, f"{statistics.mean(errors[0]):.1%}")
            print(f"| {name} | {len(errors[0]):,} | " + " | ".join(cells) + " |")


def main(epsim: str, runs_file: str, platforms: str) -> None:
    with open(runs_file, encoding="utf-8", newline="") as file:
        runs = list(csv.DictReader(file))
    paths = [Path(platforms, "software", name + ".yaml") for name in PROFILES]
    start = np.array([read_position(path) for path in paths])
    start[:, PARAMETERS.index(SKEW)] = np.log(2.3)  # near enough for its slope to hold
    fit = Fit(epsim, balanced_sample(runs), start)
    for name, path, position in zip(PROFILES, paths, fit.positions):
        path.write_text(profile_text(name, position), encoding="utf-8")
    print(f"{len(fit.runs)} runs give {SKEW.key} = {settings_at(fit.positions[0])[SKEW.key]}.")

    fitted = simulate(epsim, runs, fit.positions)
    left_out = {column: left_out_misses(epsim, runs, fit, column) for column in ("model", "gpu")}
    groups = groups_text(runs, left_out)
    Path(platforms, "validated-groups.csv").write_text(groups, encoding="utf-8")
    names = {key: [run[key] for run in runs] for key in ("engine", "gpu", "model")}
    everything = [["**all**"] * len(runs), [mode_of(run) for run in runs], *names.values()]
    print_table("Runs of", [(each, fitted) for each in everything])
    each_left_out = []
    for column, misses in left_out.items():
        each_left_out += [([f"**each {column}**"] * len(runs), misses), (names[column], misses)]
    print_table("Left out", each_left_out)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
