"""The files that a fit leaves behind."""

import csv
import io
import tempfile
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from crowdgp.persistence import save_model
from crowdgp.project.report import render_report
from crowdgp.project.result import Result

AUDIT = "audit.csv"
FILES = (
    *("labels.csv", "annotators.csv", "shares.csv", "mean-ratings.csv", "relabel.csv", AUDIT),
    *("report.html", "model.skops"),
)
DIGITS = 6


def write_outputs(result: Result, out: str | Path) -> list[str]:
    """Everything is written aside first, so a failed run leaves earlier output whole.

    Returns the files' names. An audit.csv that someone has worked on is left as it is.
    """
    out = Path(out)
    tables = {
        "labels.csv": result.labels,
        "annotators.csv": result.workers,
        "shares.csv": result.shares if result.group_shares is None else result.group_shares,
        "mean-ratings.csv": result.ratings,
        "relabel.csv": result.questions,
        AUDIT: result.audit_sheet,
    }
    names = [name for name in FILES if name != AUDIT or not _is_edited(out / name)]
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as folder:
        new, old = Path(folder, "new"), Path(folder, "old")
        new.mkdir()
        old.mkdir()
        for name, table in tables.items():
            if table is not None:
                with (new / name).open("wb") as file:
                    write_csv(table, file)
        (new / "report.html").write_text(render_report(result), encoding="utf-8")
        save_model(result.predictor, new / "model.skops")
        written = [name for name in names if (new / name).exists()]
        _swap(names, new, old, out)
    return written


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """As UTF-8, with an apostrophe before text that a spreadsheet would run as a formula."""
    columns = [_cells(column) for _, column in table.items()]
    has_marks = any(
        compute.any(compute.match_substring_regex(cells, '[,"\r\n]')).as_py()
        for cells in columns
        if pa.types.is_large_string(cells.type)
    )
    header = io.StringIO()
    csv.writer(header).writerow(table.columns)
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    options = arrow_csv.WriteOptions(
        include_header=False, quoting_style="needed" if has_marks else "none"
    )
    arrow_csv.write_csv(pa.table(columns, list(table.columns)), file, options)


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_float_dtype(column):
        values = column.to_numpy()
        scale = 10 ** (DIGITS - np.ceil(np.log10(np.abs(values).clip(1e-30))))
        return pa.array(np.float32(np.round(values * scale) / scale), from_pandas=True)
    if pd.api.types.is_integer_dtype(column):
        return pa.array(column)
    cells = pa.array(column.astype("string[pyarrow]")).cast(pa.large_string())
    risky = compute.and_not(
        compute.match_substring_regex(cells, r"^'*(\s*[=+\-@]|[\t\r])"),
        compute.match_substring_regex(cells, r"^[+-]?\d+(\.\d+)?$"),
    )
    return compute.if_else(risky, compute.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _is_edited(audit: Path) -> bool:
    if not audit.is_file():
        return False
    try:
        sheet = pd.read_csv(audit, dtype=str, keep_default_na=False)
    except ValueError:
        return True
    filled = sheet.drop(columns=["task", "text"], errors="ignore")
    return list(filled) != ["answer"] or bool((filled["answer"] != "").any())


def _swap(names: list[str], new: Path, old: Path, out: Path) -> None:
    """A file can refuse to move, as one that is open in Excel does; then all go back."""
    if blocked := [name for name in names if (out / name).is_dir()]:
        raise IsADirectoryError(f"{out / blocked[0]} is a folder, so it cannot be replaced.")
    moves = [
        (here / name, there / name) for here, there in [(out, old), (new, out)] for name in names
    ]
    done = []
    try:
        for source, target in moves:
            if source.exists():
                source.replace(target)
                done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
