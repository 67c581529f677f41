"""Writing into a folder without losing anything that is there.

The folder has a record of the digest of every file that crowdgp wrote. A file that still has its
digest may be replaced or removed. One that has changed is kept under another name. One that
crowdgp never wrote stops the run.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from operator import call
from pathlib import Path

from filelock import FileLock, Timeout

from crowdgp.files import atomic_path

RECORD, LOCK, PARTIAL = ".crowdgp-files.json", ".crowdgp.lock", ".partial-"
REPORT, MODEL, AUDIT, REVIEW = "report.html", "model.skops", "audit.csv", "review.csv"
PAIR_FILES = {REPORT, MODEL, "annotators.csv", "ranking.csv", "next-pairs.csv", "group-ranks.csv"}
ITEM_FILES = {REPORT, MODEL, "annotators.csv", AUDIT, "mean-ratings.csv", "differences.csv"}
CLASS_FILES = ITEM_FILES | {"labels.csv", "shares.csv", "relabel.csv", REVIEW}
FIT_FILES = PAIR_FILES | CLASS_FILES | {"scores.csv", "questions.csv"}
# How results are known where the record is missing, as it is in the folders of version 0.1.
REPORT_TITLE = b"<title>Crowd label report</title>"
LABELS_HEADERS = (b"task,label,confidence,", b'"task","label","confidence",')


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system releases the lock of a run that is killed."""
    if folder.is_file():
        raise ValueError(f"`out=` must be a folder, but {folder} is a file.")
    try:
        with FileLock(folder.resolve() / LOCK, timeout=0, is_singleton=True):
            yield
    except Timeout:
        raise OSError(f"Another run is writing to {folder}. Wait for it to end.") from None


def check_folder(folder: Path, names: Iterable[str], inputs: Collection[Path | None] = ()) -> None:
    """Refuse a folder in which one of these names belongs to an input, or to somebody else."""
    record = _read_record(folder)
    for path in filter(Path.exists, (folder / name for name in sorted(names))):
        if any(map(path.samefile, filter(None, inputs))):
            raise ValueError(f"The output would replace your input {path}. Choose another `out=`.")
        if path.is_dir() or not (path.name in record or _start_of(path).startswith(LABELS_HEADERS)):
            raise FileExistsError(
                f"{path} is in the way, and crowdgp did not write it. Nothing was changed. Move "
                "it, or choose another folder."
            )


def write_files(
    folder: Path, writers: Mapping[str, Callable[[Path], object]], outdated: Collection[str] = ()
) -> list[str]:
    """Write all of the files or none, and remove the `outdated` ones that nobody has changed.

    Returns a sentence for each changed file, which says what became of it.
    """
    names = [*writers, *sorted(outdated)]
    with locked(folder), tempfile.TemporaryDirectory(dir=folder, prefix=PARTIAL) as temporary:
        _remove_partials(folder, names, Path(temporary))
        new = {name: Path(temporary, f"new-{name}") for name in writers}
        with ThreadPoolExecutor(2) as pool:  # Arrow writes a large table beside the rest
            list(pool.map(call, writers.values(), new.values()))
        written = {name: _digest(path) for name, path in new.items()}
        found = {name: _digest(folder / name) for name in names if (folder / name).is_file()}
        check_folder(folder, [name for name in writers if found.get(name) != written[name]])

        record, moves, notes = _read_record(folder), {}, []
        for name, digest in found.items():
            if digest in [*record.get(name, []), written.get(name)]:
                moves[folder / name] = Path(temporary, f"replaced-{name}")
            elif name in writers:
                kept = moves[folder / name] = _free_name(folder / name)
                why = "had been changed" if record.get(name) else "may have been changed"
                notes.append(f"The earlier {name} {why}, so it is kept as {kept.name}.")
            elif name in record:
                notes.append(f"Left {name} as it is. It comes from an earlier run.")
        # The record comes first and knows both versions, in case the run is killed between moves.
        for name, digest in written.items():
            record[name] = [one for one in record.get(name, []) if one == found.get(name)]
            record[name].append(digest)
            moves[new[name]] = folder / name
        with atomic_path(folder / RECORD) as partial:
            partial.write_text(json.dumps(record, indent=1), encoding="utf-8")
        with ExitStack() as undo:  # a file that is open in Excel will not move; then all go back
            for source, target in moves.items():
                source.replace(target)
                undo.callback(target.replace, source)
            undo.pop_all()
    return notes


def _remove_partials(folder: Path, names: list[str], own: Path) -> None:
    """Remove what killed runs left behind, which holds nothing but files of these names."""
    for partial in folder.glob(f"{PARTIAL}*/"):
        # Version 0.1 moved the earlier files into old/, whether they had been changed or not.
        for earlier in partial.glob("old/*"):
            earlier.replace(_free_name(folder / earlier.name))
        files = [path for path in partial.rglob("*") if path.is_file()]
        if partial.name != own.name and all(path.name.endswith(tuple(names)) for path in files):
            shutil.rmtree(partial, ignore_errors=True)


def _read_record(folder: Path) -> dict[str, list[str]]:
    """By name, the digests of what crowdgp wrote there. They may be unknown."""
    record = {}
    with suppress(FileNotFoundError, ValueError, TypeError):
        record = dict(json.loads((folder / RECORD).read_bytes()))
    if REPORT not in record and REPORT_TITLE in _start_of(folder / REPORT):
        record |= {name: [] for name in FIT_FILES if (folder / name).is_file()}
    return record


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _start_of(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(1000)
    return b""


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    return next(name for name in names if not name.exists())
