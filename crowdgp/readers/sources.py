"""Files, sheets, zip members and frames, as tables of text."""

import gzip
import io
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from crowdgp.readers.cells import Cells, Names, as_cells, text
from crowdgp.readers.headings import CORNER, having, without
from crowdgp.readers.nested import json_table
from crowdgp.readers.options import Options, Undecided
from crowdgp.readers.tables import below_header, read_delimited, without_totals
from crowdgp.votes import as_pandas, blamed_on, preview
from crowdgp.votes.spreadsheets import unique_names

Source: TypeAlias = str | PathLike | pd.DataFrame | pd.Series
Tables = dict[Path, Cells]  # a sheet or a zip's member is named as a file in a folder

MAX_BYTES = 2_000_000_000  # of a file, and of all that it unpacks to
EXCEL = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
JSON = (".json", ".jsonl", ".ndjson", ".manifest")
TABLES = (".csv", ".tsv", *EXCEL, *PARQUET, *JSON)


def read_tables(sources: list, options: Options, notes: Names) -> Tables:
    tables = {}
    for number, source in enumerate(map(as_pandas, sources), 1):
        if isinstance(source, pd.DataFrame | pd.Series):
            tables[Path(f"frame {number}")] = _from_frame(pd.DataFrame(source), options, notes)
            continue
        for path, data in _files(Path(source), notes):
            with blamed_on(path):
                tables |= _from_bytes(data, path, options, notes)
    if not tables:
        raise ValueError(f"There is no table. {' '.join(notes)}")
    for path in tables:
        if tables[path].empty:
            raise ValueError(f"{path}: There is nothing below the header.")
    return tables


def _files(path: Path, notes: Names) -> Iterator:
    """The name and the bytes of a file, or of each table in a folder or a zip."""
    members: dict = {path: path}
    if path.is_dir():
        members = {file: file for file in sorted(path.rglob("*.*"))}
    elif path.suffix.lower() == ".zip":
        with blamed_on(path):
            archive = _opened_zip(path.read_bytes(), "a zip file")
        members = {path / name: zipfile.Path(archive, name) for name in archive.namelist()}
    elif not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    _check_size(path.stat().st_size)
    for name, member in members.items():
        is_table = name.suffix.lower() in TABLES and not name.name.startswith((".", "~$"))
        with _unless_damaged("readable"):
            data = member.read_bytes() if is_table or name == path else b""
        if data[:1000].strip() in (b"", b"[]"):  # as an idle annotator's file is
            notes.append(f"Passed over {name.name}: it is empty, or no table.")
        else:
            yield name, data


def _from_bytes(data: bytes, path: Path, options: Options, notes: Names) -> Tables:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{suffix} files are not read. Save it as .xlsx or .csv.")
    if suffix == ".gz":
        with _unless_damaged("a gzip file"):
            data = gzip.open(io.BytesIO(data)).read(MAX_BYTES + 1)  # noqa: SIM115
        _check_size(len(data))
        return _from_bytes(data, path.with_suffix(""), options, notes)
    if suffix in EXCEL:
        return _from_workbook(data, path, options, notes)
    if suffix in PARQUET:
        with _unless_damaged("a Parquet file"):
            frame = pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable")
        return {path: _from_frame(frame, options, notes)}
    content = _decoded(data, options.encoding)
    if suffix in JSON:
        return {path: json_table(content)}
    return {path: below_header(read_delimited(content, options.separator), options, notes)}


def _decoded(data: bytes, encoding: str) -> str:
    try:
        content = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except (UnicodeError, LookupError):
        content = "\0"
    if "\0" in content:
        cause = "The file is not UTF-8 text. Save it as UTF-8, or name its true `encoding=`."
        raise Undecided(cause, [{"encoding": "utf-16" if 0 in data else "cp1252"}])
    return unicodedata.normalize("NFC", content.removeprefix("\ufeff"))


def _from_frame(frame: pd.DataFrame, options: Options, notes: Names) -> Cells:
    """The table that `frame.to_csv()` would give. Features that are numbers stay numbers."""
    names = [name or CORNER for name in frame.index.names]
    cells = frame.set_axis(unique_names(map(text, frame)), axis=1)
    cells = cells.reset_index(drop=names[0] in cells, names=names)
    kept = cells.select_dtypes(float) if options.kind == "features" else []
    cells = cells.apply(lambda column: column if column.name in kept else as_cells(column))
    return without_totals(cells.set_axis(cells.index + 1), notes)


def _from_workbook(data: bytes, path: Path, options: Options, notes: Names) -> Tables:
    _opened_zip(data, "an Excel workbook")
    with _unless_damaged("an Excel workbook"):
        sheets = pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, na_filter=False)
    names = [name for name in sheets if sheets[name].shape[1] > 1] or list(sheets)[:1]
    if options.sheet in sheets:
        names = [options.sheet]
    elif names[1:] and options.layout == "files" and not options.sheet:
        names = without(names, having(names, "summary"))
    elif names[1:]:
        offers = [{"layout": "files"}, *({"sheet": name} for name in names)]
        raise Undecided(f"The workbook has the sheets {preview(names, 10)}.", offers)
    notes += [f"Passed over the sheet {name!r}." for name in without(sheets, names)]
    paths = {name: path / f"{name}.xlsx" if names[1:] else path for name in names}
    return {paths[name]: below_header(sheets[name].map(text), options, notes) for name in names}


def _opened_zip(data: bytes, kind: str) -> zipfile.ZipFile:
    with _unless_damaged(kind):
        archive = zipfile.ZipFile(io.BytesIO(data))
    _check_size(sum(member.file_size for member in archive.infolist()))
    return archive


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError("Unpacked, it is over the limit of 2 GB. Split it up.")


@contextmanager
def _unless_damaged(kind: str) -> Iterator:
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each layer of a format's parser has errors of its own
        raise ValueError(f"The file is not {kind}, or it is damaged ({error}).") from error
