"""What the commands give back, read from the program's files."""

import html
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas

from .arguments import FileName
from .parquet import save_parquet

_TEXT_COLUMNS = ("class", "outcome", "model", "pool", "decode_pool")


def read_table(file: Path) -> pandas.DataFrame:
    """One of the program's CSV files. A class, a model or a pool may be called NA or 007."""
    return pandas.read_csv(
        file,
        dtype=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
        low_memory=False,
    )


def request_types(file: Path) -> dict[str, str]:
    """The type of each column of a requests file, which its first rows may not show."""
    with file.open() as text:
        names = text.readline().strip().split(",")
    whole = {name: "int64" for name in names if name == "request" or name.endswith("_tokens")}
    texts = {name: "string" for name in names if name in _TEXT_COLUMNS}
    return dict.fromkeys(names, "float64") | whole | texts


def part_table(summary: dict[str, Any], kind: str) -> pandas.DataFrame:
    """A row for each "pool" or "model" of a run, with its fields under their dotted names."""
    parts = summary[f"{kind}s"]
    table = pandas.json_normalize(list(parts.values()))
    # A figure that is null in every row would have no type.
    table = table.astype({name: "float64" for name in table if table[name].isna().all()}).copy()
    return table.set_axis(pandas.Index(list(parts), name=kind))


def part_timeseries(timeseries: pandas.DataFrame, kind: str) -> "pandas.DataFrame | None":
    """The columns such as pools.NAME.nodes, as a row for each part and minute; None if none."""
    columns: dict[str, dict[str, Any]] = {}
    for column in timeseries:
        section, _, rest = column.partition(".")
        name, _, field = rest.rpartition(".")  # a model's name may hold dots
        if section == f"{kind}s":
            columns.setdefault(name, {})[field] = timeseries[column]
    times = timeseries[["minute", "clock"]]
    tables = [times.assign(**{kind: name}, **fields) for name, fields in columns.items()]
    return pandas.concat(tables, ignore_index=True) if tables else None


class Report(str):
    """The text of report.html, which a notebook shows as the page."""

    def save(self, path: FileName) -> None:
        Path(path).expanduser().write_text(self, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a sandbox, the page can touch neither the notebook nor its styles.
        return (
            '<iframe sandbox="allow-scripts" title="epsim report" '
            f'style="width: 100%; height: 720px; border: 0" srcdoc="{html.escape(self)}"></iframe>'
        )

    def __repr__(self) -> str:
        return "<epsim report: show it in a notebook, or call save()>"

    def __deepcopy__(self, memo: object) -> "Report":
        return self  # pandas copies a frame's attrs at every operation


@dataclass(frozen=True, eq=False, repr=False)
class _Result:
    summary: dict[str, Any]
    report: Report

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    def __repr__(self) -> str:
        held = ", ".join(name for name, value in vars(self).items() if value is not None)
        return f"<epsim.{type(self).__name__} {self.summary['name']!r}: {held}>"

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def to_parquet(self, folder: FileName) -> None:
        """Writes each of the DataFrames as FOLDER/NAME.parquet."""
        target = Path(folder).expanduser()
        target.mkdir(parents=True, exist_ok=True)
        for name, value in vars(self).items():
            if isinstance(value, pandas.DataFrame) and len(value.columns) > 0:
                save_parquet(value, target / f"{name}.parquet")


@dataclass(frozen=True, eq=False, repr=False)
class Run(_Result):
    """`summary` is summary.json, and `timeseries` has a row for each minute.

    `pools` and `models` have a row for each, by its name. `pool_timeseries` has one for each pool
    and minute if requests can take several ways, and `model_timeseries` likewise for models.
    """

    timeseries: pandas.DataFrame
    pools: pandas.DataFrame
    models: pandas.DataFrame
    pool_timeseries: "pandas.DataFrame | None" = None
    model_timeseries: "pandas.DataFrame | None" = None
    requests: "pandas.DataFrame | None" = None


@dataclass(frozen=True, eq=False, repr=False)
class Plan(_Result):
    """`summary` is plan.json. `scenario` is the answer's file, for `run`, if there is an answer."""

    candidates: pandas.DataFrame
    frontier: pandas.DataFrame
    scenario: Path | None
