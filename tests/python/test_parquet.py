"""What needs DuckDB and Arrow."""

import importlib.util
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas
import pytest
from pandas.testing import assert_frame_equal
from samples import (
    FLEET,
    PROGRAM,
    ROOT,
    TWO_MODELS,
    figures,
    log,
    log_of_two_models,
    program,
    write_fleet,
)

import epsim

duckdb = pytest.importorskip("duckdb")
pyarrow = pytest.importorskip("pyarrow")


@pytest.fixture(params=["duckdb", "pyarrow"])
def engine(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    """Leaves the package only this one to find."""
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *_: name == request.param or None)
    return str(request.param)


def rich_log() -> pandas.DataFrame:
    """With nested usage, lists, bytes, awkward text, a zone and a class."""
    plain = log()
    return pandas.DataFrame(
        {
            "prompt": '# a,"b"\n// c',
            "timestamp": plain["timestamp"].dt.tz_localize("UTC").dt.tz_convert("Asia/Shanghai"),
            "usage": plain[["prompt_tokens", "completion_tokens"]].to_dict("records"),
            "hash_ids": [[2**62 + index % 9] for index in range(len(plain))],
            "image": b"\0\xff",
            "two\nlines": 1,
            "parts": [[{"image": b"\xff"}]] * len(plain),
            "pages": [[b"\xff"]] * len(plain),
            "tier": pandas.Categorical(["free", "paid"] * (len(plain) // 2)),
        }
    )


READING = {"workload.columns.class": "tier", "workload.block_tokens": 512}


@pytest.mark.usefixtures("engine")
def test_parquet_in_every_form_gives_the_frames_run(tmp_path: Path) -> None:
    frame = rich_log()
    expected = epsim.run(FLEET, set=READING, trace=frame)
    assert expected["cache"]["ideal_hit_rate"] > 0.3 and len(expected["classes"]) == 2
    frame.to_parquet(tmp_path / "it's one.pq", row_group_size=30)
    for tier in ("free", "paid"):
        part = tmp_path / f"parts/tier={tier}"
        part.mkdir(parents=True)
        frame[frame["tier"] == tier].drop(columns="tier").to_parquet(part / "0", index=False)
    (tmp_path / "parts/_SUCCESS").touch()
    frame[:90].to_parquet(tmp_path / "a.parquet")
    frame[90:].iloc[:, ::-1].to_parquet(tmp_path / "b.parquet")
    for trace in (
        tmp_path / "it's one.pq",
        tmp_path / "parts",
        f"{tmp_path}/*.parquet",
        [tmp_path / "b.parquet", tmp_path / "a.parquet"],
    ):
        result = epsim.run(FLEET, set=READING, trace=trace)
        assert figures(result) == figures(expected), trace
        assert result.timeseries["clock"][0] == "14:00"
    assert expected.timeseries["clock"][0] == "22:00"


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("name", ["a[1]", "a?", "a*", "prompt_tokens=7/my day=a%20b/a"])
def test_a_files_name_changes_none_of_its_rows(tmp_path: Path, name: str) -> None:
    file = tmp_path / name
    file.parent.mkdir(parents=True, exist_ok=True)
    epsim.save_parquet(log().set_index("timestamp"), file)
    epsim.save_parquet(log(7), tmp_path / "a1")
    assert figures(epsim.run(FLEET, trace=file)) == figures(epsim.run(FLEET, trace=log()))


def test_a_relation_or_a_table_is_a_trace() -> None:
    frame = rich_log()
    expected = epsim.run(FLEET, set=READING, trace=frame).summary
    table = pyarrow.Table.from_pandas(frame)
    for trace in (table, table.to_reader(50), duckdb.from_arrow(table)):
        assert epsim.run(FLEET, set=READING, trace=trace).summary == expected


@pytest.mark.usefixtures("engine")
def test_results_are_saved_as_parquet(tmp_path: Path) -> None:
    frame = log()
    frame.loc[0, "prompt_tokens"] = 10**6  # it is rejected, and has no latencies
    result = epsim.run(FLEET, trace=frame, requests=True)
    result.to_parquet(tmp_path)
    assert epsim.run(FLEET, trace=frame, requests=tmp_path / "rows.parquet").requests is None
    points = epsim.sweep(FLEET, {"colocated.gpus": [1, 3]}, trace=frame)
    epsim.save_parquet(points, tmp_path / "points.parquet")
    for name, expected in [
        ("timeseries", result.timeseries),
        ("requests", result.requests),
        ("rows", result.requests),
        ("points", points.select_dtypes("number")),
    ]:
        assert expected is not None
        saved = pandas.read_parquet(tmp_path / f"{name}.parquet")[expected.columns]
        assert_frame_equal(saved, expected, check_dtype=name != "rows")


@pytest.mark.usefixtures("engine")
def test_models_and_pools_go_through_parquet(tmp_path: Path) -> None:
    log_of_two_models().to_parquet(tmp_path / "log")
    result = epsim.run(TWO_MODELS, trace=tmp_path / "log", requests=tmp_path / "rows.parquet")
    rows = pandas.read_parquet(tmp_path / "rows.parquet")
    assert rows.value_counts(["model", "pool"]).to_dict() == {
        ("llama-3.3-70b", "007"): 1,
        ("gpt-oss-120b", "NA"): 199,
    }
    result.to_parquet(tmp_path)
    assert list(pandas.read_parquet(tmp_path / "pools.parquet")["pool"]) == ["007", "NA"]
    assert list(pandas.read_parquet(tmp_path / "models.parquet")["requests.arrived"]) == [1, 199]


@pytest.mark.usefixtures("engine")
def test_bad_parquet_is_named(tmp_path: Path) -> None:
    good, other, cut, text = (tmp_path / name for name in ("good", "other", "cut", "text"))
    log().to_parquet(good)
    log().assign(cached_tokens=5).to_parquet(other)
    cut.write_bytes(good.read_bytes()[:-100])
    text.write_text("a,b\n")
    log()[:0].to_parquet(tmp_path / "none")
    cases: list[tuple[dict[str, Any], str]] = [
        ({"trace": [good, other]}, "other: its columns differ .* in cached_tokens"),
        ({"trace": cut}, "cut: cannot read it"),
        ({"trace": [good, text]}, "text: this is not Parquet"),
        ({"trace": tmp_path / "none"}, "has no rows"),
        ({"trace": [good, tmp_path / "go*"]}, "good: it is given twice"),
        ({"set": {"workload.trace": good}}, "good: this is Parquet.*the argument `trace`$"),
        ({"trace": []}, "empty"),
        ({"trace": good, "requests": good}, "would replace the trace"),
    ]
    for arguments, message in cases:
        with pytest.raises(epsim.InputError, match=message):
            epsim.run(FLEET, **arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "fleet.yaml", "--set", "workload.trace={}"],
        ["run", "mix.yaml"],
        ["trace", "stats", "{}"],
    ],
)
def test_the_command_that_the_program_prints_works(tmp_path: Path, arguments: list[str]) -> None:
    write_fleet(tmp_path)
    name = "my log's $HOME.parquet"
    log().to_parquet(tmp_path / name)
    mix = f'base: fleet.yaml\nworkload: {{mix: [{{name: a, trace: "{name}"}}]}}'
    (tmp_path / "mix.yaml").write_text(mix)
    refused = program(*[word.format(name) for word in arguments], folder=tmp_path)
    assert refused.returncode == 2
    command = refused.stderr.split("pipe it in: ")[1]
    environment = {**os.environ, "PATH": os.path.dirname(sys.executable)}
    shown = subprocess.check_output(command, shell=True, cwd=tmp_path, env=environment, text=True)
    assert re.search(r"Requests +200\b", shown)


@pytest.mark.parametrize(
    "arguments",
    [
        "run mix.yaml --set workload.mix.0.trace=/dev/stdin",
        "sweep fleet.yaml --vary workload.trace=a.parquet,b.parquet --out out",
    ],
)
def test_no_printed_command_gives_two_traces_one_pipe(tmp_path: Path, arguments: str) -> None:
    write_fleet(tmp_path)
    for name in "ab":
        log().to_parquet(tmp_path / f"{name}.parquet")
    mix = [{"name": name, "trace": f"{name}.parquet"} for name in "ab"]
    (tmp_path / "mix.yaml").write_text(f"base: fleet.yaml\nworkload: {{mix: {mix}}}")
    words = [PROGRAM, *arguments.split()]
    rows = log().to_csv(index=False)
    said = subprocess.run(words, input=rows, cwd=tmp_path, capture_output=True, text=True)
    assert "b.parquet > b.csv" in said.stdout + said.stderr


def test_an_interrupt_stops_a_query(tmp_path: Path) -> None:
    duckdb.sql("SET threads = 8")  # so that the query is likely to run in the background
    endless = duckdb.sql("FROM range(1000000000000) WHERE hash(range) = 1")
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    with pytest.raises(KeyboardInterrupt):
        epsim.run(FLEET, trace=endless, out=tmp_path)
    signal.signal(signal.SIGALRM, earlier)
    assert list(tmp_path.iterdir()) == []
    assert duckdb.sql("SELECT 1").fetchall() == [(1,)]
    duckdb.sql("RESET threads")


def peak_megabytes(file: Path, engine: str) -> float:
    script = f"""
import sys
sys.modules["{"duckdb" if engine == "pyarrow" else "pyarrow"}"] = None
from epsim.parquet import write_csv
write_csv([sys.argv[1]], "/dev/null")
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    return int(subprocess.check_output([sys.executable, "-c", script, file])) / 1000


@pytest.mark.parametrize("name", ["duckdb", "pyarrow"])
def test_memory_does_not_grow_with_the_rows(tmp_path: Path, name: str) -> None:
    peaks = []
    for rows in (10**6, 10**7):
        columns = "range AS arrival_ms, hash(range) % 4000 AS isl, hash(-range) % 400 AS osl"
        duckdb.sql(f"SELECT {columns} FROM range({rows})").write_parquet(str(tmp_path / "log"))
        peaks.append(peak_megabytes(tmp_path / "log", name))
    assert peaks[1] < peaks[0] + 60  # the further rows are 216 MB


def test_the_notebook_runs(tmp_path: Path) -> None:
    nbclient = pytest.importorskip("nbclient")
    notebook = pytest.importorskip("nbformat").read(ROOT / "docs/log-to-plan.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [output.get("data", {}).get("text/html", "") for output in outputs]
    assert sum(page.startswith("<iframe") for page in pages) == 3
    assert any("runs to do" in output.get("text", "") for output in outputs)
    assert "within the SLO" in outputs[-1]["text"]
    assert len(pandas.read_parquet(tmp_path / "results/requests.parquet")) == 4000
