"""Writing into a folder without losing anything that is there.

The folder has a record of the digest of every file that crowdgp wrote. A file that still has its
digest may be replaced or removed. One that has changed is kept under another name. One that
crowdgp never wrote stops the run.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import count
from pathlib import Path

from crowdgp.files import write_text

RECORD = ".crowdgp-files.json"
PARTIAL = ".partial-"
REPORT, MODEL = "report.html", "model.skops"
FIT_FILES = (
    *("labels.csv", "scores.csv", "ranking.csv", "questions.csv", "shares.csv", "mean-ratings.csv"),
    *("differences.csv", "annotators.csv", "relabel.csv", "next-pairs.csv", "audit.csv"),
    *(REPORT, MODEL),
)
# How results are known where the record is missing, as it is in the folders of version 0.1.
REPORT_TITLE = b"<title>Crowd label report</title>"
LABELS_HEADER = b"task,label,confidence,"

Writer = Callable[[Path], object]


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder in which one of these names belongs to somebody else's file."""
    if folder.is_file():
        raise ValueError(f"`out=` must be a folder, but {folder} is a file.")
    record = _read_record(folder)
    for path in (folder / name for name in names):
        is_ours = path.name in record or _start_of(path).startswith(LABELS_HEADER)
        if path.is_dir() or (path.exists() and not is_ours):
            raise FileExistsError(
                f"{path} is in the way, and crowdgp did not write it. Nothing was changed. Move "
                "it, or choose another `out=`."
            )


def write_files(
    folder: Path, writers: Mapping[str, Writer], outdated: Collection[str] = ()
) -> list[str]:
    """Write all of the files or none, and remove the `outdated` ones that nobody has changed.

    Returns a sentence for each changed file, which says what became of it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _remove_partials(folder, [*writers, *outdated])
    with tempfile.TemporaryDirectory(dir=folder, prefix=PARTIAL) as temporary:
        new, replaced = Path(temporary, "new"), Path(temporary, "replaced")
        new.mkdir()
        replaced.mkdir()
        for name, write in writers.items():
            write(new / name)
        written = {name: _digest(new / name) for name in writers}
        found = {
            name: _digest(folder / name)
            for name in [*writers, *outdated]
            if (folder / name).is_file()
        }
        check_folder(folder, [name for name in writers if found.get(name) != written[name]])

        record, moves, notes = _read_record(folder), [], []
        for name, digest in found.items():
            if digest in [*record.get(name, []), written.get(name)]:
                moves.append((folder / name, replaced / name))
            elif name in writers:
                kept = _free_name(folder / name)
                moves.append((folder / name, kept))
                why = "had been changed" if record.get(name) else "may have been changed"
                notes.append(f"The earlier {name} {why}, so it is kept as {kept.name}.")
            elif name in record:
                notes.append(f"Left {name} as it is. It comes from an earlier run.")
        # The record comes first and knows both versions, in case the run is killed between moves.
        for name, digest in written.items():
            record[name] = [one for one in record.get(name, []) if one == found.get(name)]
            record[name].append(digest)
        write_text(json.dumps(record, indent=1), folder / RECORD)
        _move_all(moves + [(new / name, folder / name) for name in writers])
    return notes


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """A file can refuse to move, as one that is open in Excel does; then all go back."""
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise


def _remove_partials(folder: Path, names: list[str]) -> None:
    """Remove what killed runs left behind, which holds nothing but files of these names."""
    for partial in folder.glob(f"{PARTIAL}*"):
        # Version 0.1 moved the earlier files into old/, whether they had been changed or not.
        for earlier in partial.glob("old/*"):
            earlier.replace(_free_name(folder / earlier.name))
        files = [path for path in [partial, *partial.rglob("*")] if path.is_file()]
        if not all(path.name.endswith((*names, RECORD)) for path in files):
            continue
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)


def _read_record(folder: Path) -> dict[str, list[str]]:
    """By name, the digests of what crowdgp wrote there. They may be unknown."""
    try:
        record = dict(json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        record = {}
    if REPORT not in record and REPORT_TITLE in _start_of(folder / REPORT):
        record |= {name: [] for name in FIT_FILES if (folder / name).is_file()}
    return record


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _start_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1000)


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    return next(name for name in names if not name.exists())
