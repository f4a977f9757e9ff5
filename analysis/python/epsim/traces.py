"""A trace in any form, as a file that the program reads.

Columns are only flattened and written. Which ones matter, and what they mean, is the program's
business.
"""

import csv
import hashlib
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas

from . import parquet
from .arguments import FileName
from .errors import InputError


def file_names(trace: Any) -> "list[FileName] | None":
    """None if the trace is not in files."""
    names = list(trace) if isinstance(trace, (list, tuple)) else [trace]
    return names if all(isinstance(name, (str, os.PathLike)) for name in names) else None


def is_for_the_program(trace: Any) -> bool:
    """Whether it is one file that needs no converting."""
    if not isinstance(trace, (str, os.PathLike)):
        return False
    path = Path(trace).expanduser()
    return path.exists() and not path.is_dir() and not parquet.is_parquet(path)


def write_trace(trace: Any, folder: Path) -> Path:
    """The file is named by its content, so it replaces no other, and a sweep can resume on it."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".trace-") as work:
        written = Path(work, "trace.csv")
        _write_csv(trace, str(written))
        digest = hashlib.sha256()
        with written.open("rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
        names = file_names(trace)
        stem = re.sub(r"\W", "", Path(names[0]).stem)[:40] if names else ""
        return written.replace(folder / f"{stem or 'trace'}-{digest.hexdigest()[:12]}.csv")


def _write_csv(trace: Any, target: str) -> None:
    if isinstance(trace, pandas.DataFrame):
        # In quotes, text that starts with # does not make its row a comment.
        flat = _flattened(trace)
        flat.to_csv(target, index=False, quoting=csv.QUOTE_NONNUMERIC, errors="replace")
    elif (names := file_names(trace)) is not None:
        parquet.write_csv(names, target)
    elif type(trace).__name__ == "DuckDBPyRelation":
        from .with_duckdb import relation_to_csv

        relation_to_csv(trace, target)
    elif hasattr(trace, "__arrow_c_stream__"):
        from .with_arrow import stream_to_csv

        stream_to_csv(trace, target)
    else:
        raise InputError(
            f"a {type(trace).__name__} cannot be a trace; give a DataFrame, a file, Parquet "
            "files, a DuckDB relation or an Arrow table"
        )


def _flattened(frame: Any) -> Any:
    frame = parquet.with_index_as_columns(frame)
    has_dates = any(str(name).lower() in ("date", "day") for name in frame.columns)
    columns = [
        _flat_column(parquet.one_line(str(name)), column, has_dates)
        for name, column in frame.items()
    ]
    return pandas.concat(columns, axis="columns") if columns else frame


def _flat_column(name: str, column: Any, has_dates: bool) -> Any:
    if column.dtype.kind == "m":  # times since the start, which as dates need no unit
        moments = (pandas.Timestamp(0) + column).rename(name)
        is_time_of_day = has_dates and column.max() < pandas.Timedelta(days=1)
        return moments.dt.time if is_time_of_day else moments
    present = column.dropna() if column.dtype.kind == "O" else column
    sample = present.iloc[0] if len(present) else None
    if isinstance(sample, Mapping):
        records = [cell if isinstance(cell, Mapping) else {} for cell in present]
        fields = pandas.json_normalize(records).set_index(present.index)
        return _flattened(fields.reindex(column.index).add_prefix(f"{name}."))
    if pandas.api.types.is_list_like(sample):
        return present.map(_words).reindex(column.index).rename(name)
    return column.rename(name)


def _words(ids: Any) -> Any:
    return " ".join(map(str, ids)) if pandas.api.types.is_list_like(ids) else ids
