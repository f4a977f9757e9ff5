import datetime
import html
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import pandas
import pytest
from pandas.testing import assert_frame_equal
from samples import FLEET, PROGRAM, SERVICE, figures, log, program, write_fleet

import epsim


def test_a_run_gives_the_programs_files(tmp_path: Path) -> None:
    fleet = write_fleet(tmp_path)
    log().to_csv(tmp_path / "log.csv", index=False)
    settings = ["--set=workload.trace=log.csv", "--set=colocated.units=2"]
    program("run", fleet, *settings, "--out=out", "--requests=rows.csv", folder=tmp_path)

    result = epsim.run(fleet, set={"colocated.units": 2}, trace=log(), requests=True)
    assert result.summary == json.loads((tmp_path / "out/summary.json").read_text())
    assert result["gpus"]["peak"] == 2
    assert_frame_equal(result.timeseries, pandas.read_csv(tmp_path / "out/timeseries.csv"))
    assert_frame_equal(result.requests, pandas.read_csv(tmp_path / "rows.csv"))
    assert epsim.run(fleet, trace=tmp_path / "log.csv").requests is None


def test_a_sweep_gives_the_programs_table(tmp_path: Path) -> None:
    fleet = write_fleet(tmp_path)
    axes = ["--vary=colocated.gpus=2,4,8", "--vary=batch=1..4:x2"]
    program("sweep", fleet, *axes, "--phase=decode", "--context=900", "--out=out", folder=tmp_path)
    vary = {"colocated.gpus": numpy.array([2, 4, 8]), "batch": "1..4:x2"}
    points = epsim.sweep(fleet, vary=vary, phase="decode", context=900)
    assert_frame_equal(pandas.read_csv(tmp_path / "out/results.csv"), points)
    assert points.attrs["report"] == (tmp_path / "out/report.html").read_text()
    assert points.attrs["frontier"][0]["gpu"] == "h200"


def test_plugins_are_loaded() -> None:
    folder = Path(PROGRAM).parent / "plugins"
    settings = {"colocated.balancer": "soonest", "colocated.units": 2}
    result = epsim.run(FLEET, set=settings, trace=log(), plugins=folder / "soonest.so")
    assert result["requests"]["completed"] == 200
    vary = {"colocated.balancer": ["soonest", "in_turn"]}
    points = epsim.sweep(FLEET, vary, trace=log(), plugins=sorted(folder.glob("[ps]*.so")))
    assert list(points["requests.completed"]) == [200, 200]
    with pytest.raises(epsim.InputError, match="--plugin"):
        epsim.run(FLEET, set=settings, trace=log())


def test_keys_move_together_and_a_sweep_resumes_on_a_frame(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    vary = {("colocated.gpus", "colocated.units"): [(1, 2), (2, 1)]}
    for left in (2, 0):
        points = epsim.sweep(FLEET, vary, trace=log(), out=tmp_path, progress=True)
        assert f"{left} of 2 runs to do" in capsys.readouterr().err
        assert list(points["gpus.peak"]) == [2, 2]
        assert list(points["requests.completed"]) == [200, 200]


def test_a_sweep_over_gpus_warns_only_of_a_price_that_no_point_uses() -> None:
    prices = [{"gpu": gpu, "gpu_hour": 3} for gpu in ("H200", "b200", "h20")]
    points = epsim.sweep(SERVICE, {"platform": ["h200", "b200"]}, set={"prices.gpus": prices})
    idle = [re.findall(r"a price for '(\w+)'", text) for text in points["warnings"]]
    assert idle == [["h20"], ["h20"]]


def test_a_training_sweep_names_its_cost() -> None:
    points = epsim.sweep("deepseek-training", {"training.schedule": ["1f1b", "dualpipe"]})
    assert "cost_per_million_output_tokens" not in points
    expected = list(points["cost_per_trillion_tokens"] / 1e6)
    assert list(points["cost_per_million_trained_tokens"]) == pytest.approx(expected)


@pytest.mark.parametrize("command", ["run", "plan"])
def test_a_saved_scenario_that_reads_a_pipe_is_warned_of(tmp_path: Path, command: str) -> None:
    log().to_csv(tmp_path / "log.csv", index=False)
    for trace, count in (("/dev/stdin", 1), ("log.csv", 0)):
        flags = ["--out=out", f"--set=workload.trace={trace}"]
        words = [PROGRAM, command, str(write_fleet(tmp_path)), *flags]
        rows = (tmp_path / "log.csv").read_bytes()
        said = subprocess.run(words, input=rows, cwd=tmp_path, capture_output=True, check=True)
        assert said.stderr.count(b"the saved scenario reads its trace from") == count


def test_a_plans_answer_runs_after_the_plan_is_gone() -> None:
    plan = epsim.plan(FLEET, trace=log(), gpus=["h200"], time_limit=datetime.timedelta(minutes=9))
    assert plan["gpus"] == plan.summary["colocated"]["units"] == 1
    assert plan.candidates["chosen"].sum() == 1
    assert {"speed_per_user", "tokens_per_s_per_gpu"} <= set(plan.frontier)
    scenario = plan.scenario
    del plan
    assert scenario is not None and epsim.run(scenario)["requests"]["completed"] == 200
    assert epsim.plan(SERVICE, set={"slo.tpot": "10us"}).scenario is None


def test_a_time_of_day_takes_its_date_from_the_date_column() -> None:
    frame = pandas.DataFrame(
        {
            "date": ["2026-03-02", "2026-03-03"],
            "time": pandas.to_timedelta(["23:59:58", "00:00:03"]),
            "prompt_tokens": 100,
            "completion_tokens": 2,
        }
    )
    assert epsim.run(FLEET, trace=frame)["duration_s"] == pytest.approx(5, abs=0.5)


def test_steps_and_other_commands(tmp_path: Path) -> None:
    flags = ["--phase=decode", "--batch=3", "--context=700", "--per-rank", "--json"]
    expected = json.loads(program("step", "one-node", *flags, folder=tmp_path).stdout)
    assert epsim.step("one-node", phase="decode", batch=3, context=700, per_rank=True) == expected
    slow, fast = (
        epsim.train("deepseek-training", set={"training.schedule": schedule})["bubble_s"]
        for schedule in ("1f1b", "dualpipe")
    )
    assert slow > fast
    assert "vllm serve" in json.dumps(epsim.command("export", "one-node", for_="vllm"))


def test_a_dicts_values_keep_their_meaning(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    write_fleet(tmp_path)
    log().to_csv("-log.csv", index=False)
    name = 'é: "x" # [1, 2] $(y)'
    scenario = {"base": "fleet.yaml", "name": name, "workload": {"trace": "-log.csv"}}
    settings = {
        "colocated.units": numpy.int64(3),
        "slo.tpot": None,
        "duration": pandas.Timedelta("50s"),
        "prices.gpus": [{"gpu": "h200", "gpu_hour": numpy.float32(3)}],
    }
    with pytest.warns(epsim.EpsimWarning, match="requests") as caught:
        result = epsim.run(scenario, set=settings)
    assert caught[0].filename == __file__
    assert result["name"] == epsim.run(SERVICE, set={"name": name})["name"] == name
    assert result["money"]["cost"] == pytest.approx(3 * 3 * 50 / 3600)


def test_frames_as_people_have_them_give_the_same_run() -> None:
    clean = log()
    start = clean["timestamp"][0]
    usage = clean[["prompt_tokens", "completion_tokens"]]
    forms = {
        "times as the index": clean.set_index("timestamp").rename_axis(None),
        "disorder, and one label": pandas.concat([clean[50:], clean[:50]]).set_axis([7] * 200),
        "times since the start": clean.assign(timestamp=clean["timestamp"] - start),
        "a zone": clean.assign(timestamp=clean["timestamp"].dt.tz_localize("Asia/Shanghai")),
        "other numbers": clean.astype({"prompt_tokens": float, "completion_tokens": "Int64"}),
        "text like a comment": pandas.DataFrame({"prompt": '# a,"b"\n// c', **clean}),
        "untidy columns": clean.assign(a=[[1]] + [2] * 199, b=[{"c": 1}] + ["\ud83d"] * 199),
        "odd names": clean.assign(**{'a,"b"\nc': 1, "": 2, "#": 3}),
        "nested usage": clean[["timestamp"]].assign(usage=usage.to_dict("records")),
    }
    expected = figures(epsim.run(SERVICE, trace=clean))
    assert expected["requests"]["arrived"] == len(clean)
    for form, frame in forms.items():
        before = frame.copy()
        assert figures(epsim.run(SERVICE, trace=frame)) == expected, form
        assert_frame_equal(frame, before)


def test_lists_of_ids_and_odd_class_names() -> None:
    ids = [numpy.arange(2000, dtype="uint64") + numpy.uint64(2**63)] * 2
    frame = pandas.DataFrame(
        {"arrival_s": [0, 30], "input_tokens": 32_001, "output_tokens": 2, "hash_ids": ids}
    ).assign(**{"class": ["NA", "007"]})
    result = epsim.run(FLEET, trace=frame, set={"workload.block_tokens": 16}, requests=True)
    assert result["cache"]["ideal_hit_rate"] == pytest.approx(32_000 / 64_002)
    assert result.requests is not None and list(result.requests["class"]) == ["NA", "007"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"set": {"colocated.unit": 2}}, "did you mean 'units'"),
        ({"scenario": {**SERVICE, "modle": "x"}}, "^the scenario: .*modle"),
        ({"scenario": "absent.yaml"}, "absent.yaml"),
        ({"engin": "fast"}, "--engine"),
        ({"trace": log().assign(prompt_tokens=-1)}, "^the trace as CSV:2: "),
        ({"trace": pandas.DataFrame()}, "^the trace as CSV"),
        ({"trace": "absent/*.parquet"}, "no such file"),
        ({"trace": 7}, "int cannot be a trace"),
        ({"trace": log(), "set": {"workload.synthetic.rate": 9}}, "keep one"),
        ({"set": {"seed": object()}}, "cannot be a setting"),
        ({"out": ""}, "name a folder"),
        ({"trace": log(), "out": __file__}, "name a folder"),
        ({"scenario": None}, "cannot be a scenario"),
    ],
)
def test_bad_input_is_named(arguments: dict[str, Any], message: str) -> None:
    arguments.setdefault("scenario", SERVICE)
    with pytest.raises(epsim.InputError, match=message):
        epsim.run(**arguments)


def test_the_message_is_the_programs(tmp_path: Path) -> None:
    (tmp_path / "bad.yaml").write_text("seed: 1\nslo: {ttft: soon}\n")
    with pytest.raises(epsim.InputError) as refusal:
        epsim.run(tmp_path / "bad.yaml")
    said = program("run", tmp_path / "bad.yaml", folder=tmp_path).stderr
    assert f"error: {refusal.value}\n" == said


def test_a_missing_or_failing_program(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    fake = tmp_path / "epsim"
    monkeypatch.setenv("EPSIM_PROGRAM", str(fake))
    with pytest.raises(epsim.ProgramNotFound, match="EPSIM_PROGRAM"):
        epsim.run(SERVICE)
    fake.write_text("#!/bin/sh\necho 'error: the disk is full' >&2\nexit 1\n")
    fake.chmod(0o755)
    with pytest.raises(epsim.ProgramError, match="status 1: the disk is full"):
        epsim.run(SERVICE)


def test_a_result_shows_its_report_in_a_sandbox(tmp_path: Path) -> None:
    result = epsim.run({**SERVICE, "name": '"></iframe><b>'}, out=tmp_path)
    frame = re.fullmatch(
        r'<iframe sandbox="allow-scripts" [^<>]* srcdoc="([^"<>]*)"></iframe>', result._repr_html_()
    )
    assert frame and html.unescape(frame[1]) == (tmp_path / "report.html").read_text()
    assert len(repr(result)) < 100


def descendants(process: int) -> list[int]:
    lists = Path(f"/proc/{process}/task").glob("*/children")
    children = [int(child) for each in lists for child in each.read_text().split()]
    return children + [further for child in children for further in descendants(child)]


def is_running(process: int) -> bool:
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def soon(holds: Callable[[], bool]) -> bool:
    """Whether it comes to hold, within a time that only a hang takes."""
    for _ in range(1200):
        if holds():
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize(
    "call, sign",
    [
        ("run(year, requests=True", b"%"),
        ("sweep(year, {'seed': [1, 2]}", b"runs"),
    ],
)
def test_progress_shows_and_the_program_ends_with_python(
    tmp_path: Path, call: str, sign: bytes, ending: int
) -> None:
    year = {**SERVICE, "duration": "8000h", "workload": {"synthetic": {"rate": 1}}}
    script = f"""
import signal, epsim
signal.signal(signal.SIGINT, signal.default_int_handler)
year = {year}
epsim.{call}, progress=True)
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    started: list[int] = []
    with subprocess.Popen(
        [sys.executable, "-c", script], stderr=subprocess.PIPE, env=environment
    ) as python:
        try:
            assert python.stderr is not None
            shown = b""
            while sign not in shown:
                piece = os.read(python.stderr.fileno(), 200)
                assert piece, shown
                shown += piece
            assert soon(lambda: len(descendants(python.pid)) >= 2)
            started = descendants(python.pid)
            python.send_signal(ending)
            assert soon(lambda: not any(map(is_running, started)))
            last_words = python.stderr.read()
        finally:  # a failure must not leave a year's simulation running
            for process in filter(is_running, started):
                os.kill(process, signal.SIGKILL)
            python.kill()
    assert b"\x1b" not in shown
    if ending == signal.SIGINT:
        assert b"KeyboardInterrupt" in last_words
        assert list(tmp_path.iterdir()) == []
