"""Runs each page's commands, and checks what the page says about their results."""

import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from manual import PAGES, ROOT, SWEEPS, lines_of

# On these pages every ```text block is an excerpt of the commands' output. The README's production
# day is shortened here, so that page is compared only up to that heading.
QUOTING_PAGES = (
    "README.md tutorial.md launch.md plans.md sweeps.md results.md python.md pools.md audit.md"
).split()
SHORTENED_HEADING = "## A production day"
NUMBER = r"\d(?:[\d,.]*\d)?"


def read_json(file: Path) -> Any:
    return json.loads(file.read_text())


def is_excerpt(line: str, output: str) -> bool:
    """Spacing is free, and numbers may drift a little, so that not every refit fails a page."""

    def values(numbers: Any) -> list[float]:
        return [float(number.replace(",", "")) for number in numbers]

    line = " ".join(line.split())
    pattern = f"({NUMBER})".join(map(re.escape, re.split(NUMBER, line)))
    shown = pytest.approx(values(re.findall(NUMBER, line)), rel=0.1, abs=0.5)
    matches = re.finditer(f"(?<![\\d.,])(?={pattern})", " ".join(output.split()))
    return any(values(match.groups()) == shown for match in matches)


def check_quoted_output(page: Path, output: str) -> None:
    lines = itertools.takewhile(lambda line: line.text != SHORTENED_HEADING, lines_of(page))
    quoted = [line for line in lines if line.language == "text" and line.text.strip(" .")]
    assert quoted
    stale = [f"{line.number}: {line.text}" for line in quoted if not is_excerpt(line.text, output)]
    assert stale == [], "copy these lines afresh from the output below"


def check_shipped_sweeps(checkout: Path) -> None:
    for file in checkout.rglob("sweep.json"):
        sweep = read_json(file)
        if sweep["name"] in SWEEPS:
            statuses = [point["status"] for point in sweep["points"]]
            assert 2 * statuses.count("ok") > len(statuses) and "crashed" not in statuses, file
            assert file.with_name("report.html").exists()


def check_tutorial(folder: Path) -> None:
    def epsim(command: str) -> Any:
        words = [os.environ["EPSIM_PROGRAM"], *command.split(), "--json"]
        return json.loads(subprocess.check_output(words, cwd=folder))

    today, growth, planned = (
        read_json(folder / name / "summary.json") for name in ("today", "growth", "planned")
    )
    assert today["slo"]["met"] and today["nodes"]["peak"] == 1
    assert (folder / "today/report.html").exists()

    validate = "validate --runs bench.json --scenario scenario.yaml"
    before, after = epsim(validate), epsim(validate + " --set software=ours.yaml")
    assert len(before["runs"]) == 4
    for old, new in zip(before["runs"], after["runs"]):
        measured = old["measured"]["tpot_mean_ms"]
        assert old["simulated"]["tpot_mean_ms"] < 0.95 * measured
        assert new["simulated"]["tpot_mean_ms"] == pytest.approx(measured, rel=0.1)

    assert not growth["slo"]["met"]
    assert growth["limit"]["advice"]["peak_gpus"] == 16

    plan = read_json(folder / "plan/plan.json")
    assert plan["colocated"]["gpus"] == 2 and plan["gpus"] < planned["gpus"]["peak"] < 16
    assert planned["slo"]["met"]

    # The launch commands describe the fleet to buy.
    epsim("init --launch launch.sh --trace requests.csv --out relaunched.yaml")
    relaunched = epsim("run relaunched.yaml")
    assert relaunched["gpus"]["peak"] == planned["gpus"]["peak"]
    assert relaunched["colocated"]["layout"] == planned["colocated"]["layout"]


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_page(page: Path, tmp_path: Path) -> None:
    # The page's `python3` is this one, which has the packages.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    output = subprocess.run(
        [ROOT / "tests/examples/run_page.sh", page, tmp_path],
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        text=True,
    )
    print(output.stdout)
    assert output.returncode == 0, "the last command in the standard error below failed"
    check_shipped_sweeps(tmp_path)
    if page.name in QUOTING_PAGES:
        check_quoted_output(page, output.stdout)
    if page.name == "tutorial.md":
        check_tutorial(tmp_path / "out/tutorial")
