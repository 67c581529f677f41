"""Files, sheets, zip members and frames, as tables of text."""

import gzip
import io
import json
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdgp.readers.cells import text, text_column, text_table
from crowdgp.readers.columns import (
    ANSWER,
    DERIVED,
    HEADINGS,
    KEY,
    called,
    candidates,
    mentioning,
    without,
)
from crowdgp.readers.delimited import read_delimited
from crowdgp.readers.header import below_header, without_totals
from crowdgp.readers.parts import Options, Table, advice, blamed_on
from crowdgp.votes.ids import preview

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series

MAX_BYTES = 2_000_000_000  # of a file, and of all that it unpacks to
EXCEL, PARQUET, JSON = (".xlsx", ".xlsm"), (".parquet", ".pq"), (".json", ".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", *EXCEL, *PARQUET, *JSON)


def as_sources(given: Source | Iterable[Source]) -> list[Source]:
    kinds = (str, PathLike, pd.DataFrame, pd.Series)
    is_one = isinstance(given, (*kinds, dict, np.ndarray))
    sources: list = list(given) if isinstance(given, Iterable) and not is_one else [given]
    if others := [type(source).__name__ for source in sources if not isinstance(source, kinds)]:
        raise TypeError(f"Pass paths or pandas objects, not {others[0]}.")
    return sources


def read_tables(sources: Sequence[Source], options: Options, floats: bool = False) -> list[Table]:
    """With `floats`, columns that are stored as fractions are not turned into text."""
    paths = [Path(one).resolve() for one in sources if isinstance(one, str | PathLike)]
    if not sources or len(set(paths)) < len(paths):
        raise ValueError("Name at least one file, and each file once.")
    tables = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame | pd.Series):
            name = f"frame {number}" if len(sources) > 1 else "the frame"
            tables.append(_named(_from_frame(pd.DataFrame(source), floats), name, name))
            continue
        path = Path(source)
        if not path.is_file():
            raise FileNotFoundError(
                f"{path} {'is not a file' if path.exists() else 'does not exist'}."
            )
        with blamed_on(str(path)):
            _check_size(path.stat().st_size)
            tables += _from_bytes(path.read_bytes(), path, options, floats)
    owners = Counter(table.owner for table in tables)
    for table in tables:
        table.alone = len(tables) == 1
        table.owner = table.owner if owners[table.owner] == 1 else table.name
        if table.cells.empty:
            raise ValueError(f"{table.name}: There is nothing below the header.")
    return tables


def _from_bytes(data: bytes, path: Path, options: Options, floats: bool) -> list[Table]:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{suffix} files are not read. Save it as .xlsx or .csv.")
    if suffix == ".zip":
        return _from_zip(data, path, options, floats)
    if suffix in EXCEL:
        return _from_workbook(data, path, options)
    if suffix == ".gz":
        with _unless_damaged("a gzip file"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        _check_size(len(data))
        return _from_bytes(data, path.with_suffix(""), options, floats)
    if suffix in PARQUET:
        with _unless_damaged("a Parquet file"):
            frame = pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable")
        table = _from_frame(frame, floats)
    elif suffix in JSON:
        table = _from_json(_decoded(data, options.encoding))
    else:
        rows = read_delimited(_decoded(data, options.encoding), options.separator)
        table = below_header(rows, options)
    return [_named(table, str(path), path.stem)]


def _named(table: Table, name: str, owner: str) -> Table:
    return replace(table, name=name, owner=owner)


def _decoded(data: bytes, encoding: str) -> str:
    try:
        decoded = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except LookupError as error:
        raise ValueError(f"There is no encoding called {encoding!r}.") from error
    except UnicodeError:
        decoded = "\0"
    if "\0" in decoded:
        raise ValueError(
            f"The file is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or name its "
            f"encoding, such as {advice(encoding='utf-16' if 0 in data else 'cp1252')}."
        )
    if not decoded or decoded.isspace():
        raise ValueError("The file is empty.")
    return unicodedata.normalize("NFC", decoded.removeprefix("\ufeff"))


def _from_frame(frame: pd.DataFrame, floats: bool) -> Table:
    """The table that `frame.to_csv()` would give, where a nameless index is the column ""."""
    index = [
        (name or "", frame.index.get_level_values(at)) for at, name in enumerate(frame.index.names)
    ]
    columns = [(name, pd.Series(ids)) for name, ids in index if name not in frame]
    columns += frame.reset_index(drop=True).items()
    cells = {
        text(name): column if floats and column.dtype.kind == "f" else text_column(column)
        for name, column in columns
    }
    repeated = [name for name, n in Counter(text(name) for name, _ in columns).items() if n > 1]
    rows = pd.DataFrame(cells).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return without_totals(Table(rows, repeated=repeated))


def _from_json(content: str) -> Table:
    values, decoder, at = [], json.JSONDecoder(), 0
    try:
        while at < len(content):  # one value, or one on each line
            if content[at].isspace():
                at += 1
            else:
                value, at = decoder.raw_decode(content, at)
                values.append(value)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"The file is neither JSON nor JSON Lines: {error}.") from error
    records = _records(values[0]) if len(values) == 1 else values
    if not records or not all(isinstance(record, dict) for record in records):
        raise ValueError("The JSON must hold an object for each vote or item.")
    return Table(text_table(records, pd.RangeIndex(1, len(records) + 1)))


def _records(value: object) -> list:
    """A JSON document's rows. An object is one row, columns, a wrapper, or keyed by item."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    lists = [key for key, entry in value.items() if entry and isinstance(entry, list)]
    lists = [key for key in lists if isinstance(value[key][0], dict)]
    # Among many keys, one such as "name" is an item.
    if len(value) < 100 and any(candidates(list(value), role) for role in HEADINGS):
        if all(isinstance(column, list | dict) for column in value.values()):
            return pd.DataFrame(value, dtype=object).to_dict("records")
        if not lists or "id" in value:
            return [value]
    if len(lists := called(lists, f"({ANSWER})s") or lists) == 1:
        return value[lists[0]]
    rows = [entry if isinstance(entry, dict) else {"label": entry} for entry in value.values()]
    name = "" if rows and called(rows[0], HEADINGS["task"][0] + "|id") else KEY
    return [{name: key} | row for key, row in zip(value, rows, strict=True)]


def _from_workbook(data: bytes, path: Path, options: Options) -> list[Table]:
    _opened_zip(data, "an Excel workbook")
    with _unless_damaged("an Excel workbook"):
        sheets = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    sheets = {name: rows for name, rows in sheets.items() if not rows.empty}
    if not sheets:
        raise ValueError("The file is empty.")
    if options.sheet in sheets:
        sheets = {options.sheet: sheets[options.sheet]}
    sheets = {name: rows.apply(text_column) for name, rows in sheets.items()}
    chosen = [name for name, rows in sheets.items() if rows.shape[1] > 1] or list(sheets)
    several = len(chosen) > 1
    chosen = _annotators_sheets(sheets, chosen, options) if several else chosen
    tables = []
    for name in chosen:
        place = (f"{path}, sheet {name}", name) if several else (str(path), path.stem)
        with blamed_on(f"sheet {name}"):
            tables.append(_named(below_header(sheets[name], options), *place))
    if others := without(sheets, chosen):
        tables[0].notes.append(f"Passed over the sheets {preview(others)}.")
    return tables


def _annotators_sheets(
    sheets: dict[str, pd.DataFrame], names: list[str], options: Options
) -> list[str]:
    """Annotators' sheets name their items, and have no column for the worker."""

    def naming(role: str) -> list[str]:
        return [
            n for n in names if candidates(sheets[n].head(10).to_numpy().ravel().tolist(), role)
        ]

    personal = without(naming("task") or names, mentioning(names, f"{DERIVED}|gold|truth|summary"))
    possible = len(personal) > 1 and not naming("worker")
    certain = possible and set(personal) <= set(naming("task")) & set(naming("label"))
    if not options.sheet and (options.layout == "files" or (certain and not options.layout)):
        return personal or names
    raise ValueError(
        f"The workbook has the sheets {preview(names, 10)}. Pass "
        + " or ".join(advice(sheet=name) for name in names[:5])
        + (f", or {advice(layout='files')} if each annotator has one." if possible else ".")
    )


def _from_zip(data: bytes, path: Path, options: Options, floats: bool) -> list[Table]:
    archive, tables, others = _opened_zip(data, "a zip file"), [], []
    for member in archive.infolist():
        inner = Path(member.filename.lstrip("/"))
        if member.is_dir() or inner.name.startswith("."):
            continue
        if not member.file_size or inner.suffix.lower() not in TABLES:
            others.append(member.filename)
            continue
        with blamed_on(member.filename):
            with _unless_damaged("a readable part of the zip"):
                content = archive.read(member)
            tables += _from_bytes(content, path / inner, options, floats)
    if not tables:
        raise ValueError(f"The zip holds no table, only {preview(others) or 'nothing'}.")
    if others:
        tables[0].notes.append(f"Passed over in the zip: {preview(others)}.")
    return tables


def _opened_zip(data: bytes, kind: str) -> zipfile.ZipFile:
    with _unless_damaged(kind):
        archive = zipfile.ZipFile(io.BytesIO(data))
    _check_size(sum(member.file_size for member in archive.infolist()))
    return archive


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(f"Unpacked, it is over the limit of {MAX_BYTES / 1e9:g} GB. Split it up.")


@contextmanager
def _unless_damaged(kind: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each layer of a format's parser has errors of its own
        raise ValueError(f"The file is not {kind}, or it is damaged ({error}).") from error
