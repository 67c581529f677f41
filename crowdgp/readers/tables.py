"""Files to tables of text. pandas parses; this finds the header and keeps every cell as typed."""

import csv
import io
import json
import unicodedata
import zipfile
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.votes.ids import as_text, preview

MAX_BYTES = 2_000_000_000
SEPARATORS = ",;\t|"
PREVIEW_ROWS = 200


@dataclass(frozen=True)
class FileOptions:
    encoding: str = "utf-8-sig"
    sheet: str | None = None


def read_table(path: Path, options: FileOptions) -> pd.DataFrame:
    """Stripped text, with "" for an empty cell, indexed by row number as a spreadsheet counts."""
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} is not a file." if path.exists() else f"{path} does not exist."
        )
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"The file is over the limit of {MAX_BYTES / 1e9:.0f} GB. Split it up.")
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return _below_header(_as_text(_read_sheet(path, options.sheet)))
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{suffix} files are not read. Save it as .xlsx or .csv.")
    if suffix in (".parquet", ".pq"):
        table = pd.read_parquet(path, dtype_backend="numpy_nullable")
        return _numbered(table.reset_index() if any(table.index.names) else table)
    text = _decode(path, options.encoding)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _numbered(pd.DataFrame(_records(text), dtype=object))
    return _below_header(_read_delimited(text))


def _decode(path: Path, encoding: str) -> str:
    advice = (
        "Save it as UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
    )
    try:
        text = path.read_text(encoding=encoding)
    except UnicodeError as error:
        raise ValueError(
            f"The file is not {encoding.removesuffix('-sig')} text. {advice}"
        ) from error
    except LookupError as error:
        raise ValueError(f"There is no encoding called {encoding!r}.") from error
    if "\0" in text:
        raise ValueError(f"The file holds zero bytes, as UTF-16 and binary files do. {advice}")
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


def _records(text: str) -> list[dict[str, Any]]:
    try:
        whole = text.lstrip().startswith("[")
        records = (
            json.loads(text)
            if whole
            else [json.loads(line) for line in text.split("\n") if line.strip()]
        )
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The file is neither a JSON list nor JSON Lines: {error.msg}, at "
            f"{error.doc[error.pos :][:40]!r}."
        ) from error
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("The JSON must hold an object for each vote or task.")
    return records


def _read_sheet(path: Path, sheet: str | None) -> pd.DataFrame:
    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError("The file is not an Excel workbook, or it is damaged.") from error
    filled = {name: cells for name, cells in sheets.items() if not cells.empty}
    if not filled:
        raise ValueError("The file is empty.")
    if len(filled) == 1:
        return next(iter(filled.values()))
    if sheet not in filled:
        raise ValueError(
            f"The workbook has the sheets {preview(list(filled), 10)}. Pick one with --sheet."
        )
    return filled[str(sheet)]


def _read_delimited(text: str) -> pd.DataFrame:
    if not text.strip():
        raise ValueError("The file is empty.")
    preview = text[:100_000]
    widths = {
        separator: [
            len(row)
            for row in islice(
                csv.reader(io.StringIO(preview), delimiter=separator, skipinitialspace=True),
                PREVIEW_ROWS,
            )
        ]
        for separator in SEPARATORS
    }
    separator = max(SEPARATORS, key=lambda candidate: _regularity(widths[candidate]))
    if text.startswith("sep="):  # Excel's own hint, which is then passed over like a title
        separator = text[4]
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            names=range(max(widths.get(separator, [1]) + [2])),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise ValueError(f"{cause}. Look there for a stray quote or {separator!r}.") from error
    return cells.apply(lambda column: column.fillna("").str.strip())


def _regularity(widths: list[int]) -> tuple[int, int]:
    """How many rows a separator cuts into one same number of cells, and that number."""
    return max(
        ((rows, width) for width, rows in Counter(widths).items() if width > 1), default=(0, 0)
    )


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    def text(value: Any) -> str:
        if isinstance(value, list | dict | np.ndarray):
            return json.dumps(value, default=lambda array: array.tolist(), ensure_ascii=False)
        if isinstance(value, str):
            return unicodedata.normalize("NFC", value.strip())
        return "" if pd.isna(value) else as_text(value)

    return table.astype(object).map(text).astype(str)


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise ValueError("The file is empty.")
    table = table.rename(columns=lambda name: unicodedata.normalize("NFC", str(name).strip()))
    return _as_text(table).set_axis(pd.RangeIndex(1, len(table) + 1))


def _below_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Pass over titles and blank rows. The header is the first row about as full as the rest."""
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if cells.empty:
        raise ValueError("The file is empty.")
    counts = (cells.head(PREVIEW_ROWS) != "").sum(axis=1)
    enough = counts >= min(max(2, counts.max() - 1), counts.max())
    at = int(enough.to_numpy().argmax())
    # A header may leave its corner empty; a two-cell title above a three-cell header does not.
    if at + 1 < len(counts) and cells.iat[at, 0] != "" and counts.iloc[at] < counts.iloc[at + 1]:
        gap = counts.index[at + 1] - counts.index[at] > 1
        at += int(gap or (counts.iloc[at + 1 :] > counts.iloc[at]).mean() > 0.5)
    header, body = cells.iloc[at], cells.iloc[at + 1 :]
    if len(header) > 1 and (header.iloc[1:] == "").any():
        column = header.iloc[1:].eq("").idxmax()
        row = body[column].ne("").idxmax() if len(body) else header.name
        raise ValueError(
            f"Row {row} has a cell, {cells.at[row, column]!r}, under no heading in row "
            f"{header.name}. Name that column, or quote a value that holds the separator."
        )
    if header.duplicated().any():
        raise ValueError(
            f"Row {header.name} names the column {preview(header[header.duplicated()])} twice."
        )
    again = body[body.iloc[:, -1] == header.iloc[-1]]  # files pasted together repeat their header
    body = body.drop(again.index[(again == header).all(axis=1)])
    return body.set_axis(header.tolist(), axis=1)
