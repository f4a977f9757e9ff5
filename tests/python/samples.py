"""A small fleet, traffic for it, and the program run without the package."""

import os
import subprocess
from pathlib import Path
from typing import Any

import numpy
import pandas

import epsim

PROGRAM = os.environ["EPSIM_PROGRAM"]
ROOT = Path(__file__).resolve().parents[2]
FLEET: dict[str, Any] = {
    "model": "gpt-oss-120b",
    "platform": "h200",
    "software": "vllm",
    "colocated": {"gpus": 1},
}
TRAFFIC = {"synthetic": {"rate": 4, "duration": "30s", "input": 1000, "output": 50}}
SERVICE = {**FLEET, "workload": TRAFFIC}
TWO_MODELS: dict[str, Any] = {
    "platform": "h200",
    "software": "vllm",
    "pools": {
        "007": {"model": "llama-3.3-70b", "gpus": 4},
        "NA": {"model": "gpt-oss-120b", "gpus": 1},
    },
    "workload": {"mix": [{"name": "a", "model": "gpt-oss-120b", **TRAFFIC}]},
}


def log(count: int = 200, seconds: int = 100) -> pandas.DataFrame:
    random = numpy.random.default_rng(5)
    offsets = numpy.sort(random.integers(0, seconds * 1000, count))
    return pandas.DataFrame(
        {
            "timestamp": pandas.Timestamp("2026-03-02 14:00") + pandas.to_timedelta(offsets, "ms"),
            "prompt_tokens": random.integers(600, 2000, count),
            "completion_tokens": random.integers(2, 40, count),
        }
    )


def log_of_two_models() -> pandas.DataFrame:
    return log().assign(model=["llama-3.3-70b"] + ["gpt-oss-120b"] * 199)


def figures(result: epsim.Run) -> dict[str, Any]:
    """Without the warnings, which say how the trace was written."""
    return {key: value for key, value in result.summary.items() if key != "warnings"}


def program(*arguments: object, folder: Path) -> "subprocess.CompletedProcess[str]":
    words = [PROGRAM, *map(str, arguments)]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)


def write_fleet(folder: Path) -> Path:
    file = folder / "fleet.yaml"
    file.write_text("".join(f"{key}: {value}\n" for key, value in FLEET.items()))
    return file
