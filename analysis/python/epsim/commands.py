"""The program's commands as functions.

They share these arguments:

- `scenario`: a file, a built-in name, or a dict of what a file would hold.
- `set`: settings by their dotted keys, as --set.
- `trace`: the traffic, in place of the scenario's own trace, synthetic traffic or mix. It is a
  DataFrame, a file, Parquet files (a list, a folder or a pattern), a DuckDB relation or an Arrow
  table. If the fleet serves several models, a column named model says which one a request is for.
- `plugins`: a plug-in's .so file, or a list of them, as --plugin.
- `out`: a folder in which to keep the program's files.
- `progress`: whether to show it. By default it shows in a terminal or a notebook.
- Any other keyword is a flag of the command: `time_limit="60s"`, `gpus=["h200", "b200"]`.
"""

import atexit
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas

from . import parquet
from .arguments import (
    STANDARD_INPUT,
    Axes,
    FileName,
    Scenario,
    Settings,
    flag_arguments,
    scenario_argument,
    set_arguments,
    vary_arguments,
)
from .errors import InputError
from .program import Progress, call, find_program
from .results import Plan, Report, Run, part_table, part_timeseries, read_table, request_types
from .traces import file_names, is_for_the_program, write_trace


@contextmanager
def _folder(out: "FileName | None") -> Iterator[Path]:
    if out is None:
        with tempfile.TemporaryDirectory(prefix="epsim-") as folder:
            yield Path(folder)
    elif not os.fspath(out):
        raise InputError("out is empty; name a folder")
    else:
        path = Path(out).expanduser().absolute()
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: out is a file; name a folder")
        yield path


def _simulate(
    words: Sequence[str],
    scenario: Scenario,
    settings: Settings | None,
    progress: bool | None,
    trace: Any = None,
    folder: Path | None = None,
) -> dict[str, Any]:
    find_program()  # before a long trace is converted for nothing
    shown = Progress(progress)
    argument, stdin = scenario_argument(scenario)
    arguments = [*words, *set_arguments(settings or {})]
    # The program's remedy for Parquet is a shell command, of arguments that the user never typed.
    aliases = {r"(pipe it in|convert it): python3 -m epsim .*": "pass it as the argument `trace`"}
    if stdin:
        aliases[rf"{STANDARD_INPUT}(:\d+)?"] = "the scenario"
    if folder is not None:
        arguments += ["--out", str(folder)]
        if trace is not None:
            for key in settings or {}:
                if re.match(r"workload\.(trace|synthetic|mix)\b", key):
                    raise InputError(f"both trace and {key} are given; keep one")
            file = _trace_file(trace, folder, shown)
            arguments += set_arguments(
                {"workload.trace": file, "workload.synthetic": None, "workload.mix": []}
            )
            if not is_for_the_program(trace):
                aliases[re.escape(str(file))] = "the trace as CSV"
    return call([*arguments, argument], shown, stdin, aliases)


def _trace_file(trace: Any, folder: Path, progress: Progress) -> Path:
    if is_for_the_program(trace):
        return Path(trace)
    folder.mkdir(parents=True, exist_ok=True)
    progress.show("Reading the trace")
    try:
        return write_trace(trace, folder)
    finally:
        progress.show("")


def _report_in(folder: Path) -> Report:
    return Report((folder / "report.html").read_text(encoding="utf-8"))


def _parquet_target(name: FileName, trace: Any) -> Path:
    """Checks what can be checked before a long run."""
    parquet.engine()
    path = Path(name).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: cannot write the requests; name a file in a folder that exists")
    if path.exists() and any(map(path.samefile, parquet.files_of(file_names(trace) or []))):
        raise InputError(f"{path}: the requests would replace the trace; name another file")
    return path


def run(
    scenario: Scenario,
    *,
    set: Settings | None = None,
    trace: Any = None,
    requests: "bool | FileName" = False,
    out: "FileName | None" = None,
    progress: bool | None = None,
    **options: Any,
) -> Run:
    """Simulates a scenario.

    With `requests=True` the result has a row for each request. Given a file's name, the rows go
    there as Parquet instead, and are never all in memory.
    """
    target = _parquet_target(requests, trace) if isinstance(requests, (str, os.PathLike)) else None
    with _folder(out) as folder, _folder(None if target else folder) as logs:
        log = logs / "requests.csv"
        words = ["run", *flag_arguments({**options, "requests": log if requests else None})]
        summary = _simulate(words, scenario, set, progress, trace, folder)
        if target:
            parquet.engine().csv_to_parquet(log, request_types(log), str(target))
        timeseries = read_table(folder / "timeseries.csv")
        return Run(
            summary,
            _report_in(folder),
            timeseries,
            part_table(summary, "pool"),
            part_table(summary, "model"),
            part_timeseries(timeseries, "pool"),
            part_timeseries(timeseries, "model"),
            read_table(log) if requests and not target else None,
        )


def sweep(
    scenario: Scenario,
    vary: Axes | None = None,
    *,
    pool: str | None = None,
    set: Settings | None = None,
    trace: Any = None,
    out: "FileName | None" = None,
    progress: bool | None = None,
    **options: Any,
) -> pandas.DataFrame:
    """Runs a grid, and gives a row for each point, with `report` and `frontier` in its `attrs`.

    `vary` gives each key a list of values, or a range such as "16..256:x2". Keys in a tuple move
    together. With `out`, an interrupted sweep resumes. `pool` is the one that takes the steps of a
    sweep with a `phase`, if several could.
    """
    with _folder(out) as folder:
        words = ["sweep", *vary_arguments(vary or {}), *flag_arguments({"pool": pool, **options})]
        answer = _simulate(words, scenario, set, progress, trace, folder)
        points = read_table(folder / "results.csv")
        points.attrs.update(report=_report_in(folder), frontier=answer["frontier"])
        return points


def plan(
    scenario: Scenario,
    *,
    set: Settings | None = None,
    trace: Any = None,
    out: "FileName | None" = None,
    progress: bool | None = None,
    **options: Any,
) -> Plan:
    """Finds the cheapest fleet that meets the SLO. Without `out`, its files last until exit."""
    if out is None:
        out = tempfile.mkdtemp(prefix="epsim-")
        atexit.register(shutil.rmtree, out, ignore_errors=True)
    with _folder(out) as folder:
        words = ["plan", *flag_arguments(options)]
        answer = _simulate(words, scenario, set, progress, trace, folder)
        return Plan(
            answer,
            _report_in(folder),
            pandas.DataFrame(answer["candidates"]),
            pandas.DataFrame(answer["frontier"]),
            folder / "scenario.yaml" if answer["feasible"] else None,
        )


def step(
    scenario: Scenario,
    phase: str,
    batch: float,
    context: int,
    *,
    pool: str | None = None,
    set: Settings | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Times one step of one instance: of `pool`, if several pools could take it."""
    query = {"phase": phase, "batch": batch, "context": context, "pool": pool}
    flags = flag_arguments({**query, **options})
    return _simulate(["step", *flags], scenario, set, None)


def train(scenario: Scenario, *, set: Settings | None = None, **options: Any) -> dict[str, Any]:
    """Times one training step."""
    return _simulate(["train", *flag_arguments(options)], scenario, set, None)


def command(
    *words: FileName, set: Settings | None = None, progress: bool | None = None, **options: Any
) -> dict[str, Any]:
    """Any other command's JSON answer, as in `command("export", "my.yaml", for_="vllm")`."""
    flags = [*set_arguments(set or {}), *flag_arguments(options)]
    return call([os.fspath(word) for word in words] + flags, Progress(progress))
