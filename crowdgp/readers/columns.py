"""Finding columns by their headings."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

import pandas as pd

from crowdgp.readers.cells import blank
from crowdgp.readers.parts import Options, advice
from crowdgp.votes.ids import preview

_ITEM = "question|example|instance|object|sample|unit|subject|stimulus|doc|document"
PERSON = "worker|annotator|rater|labell?er|judge|coder|user|performer|reviewer|contributor"
ANSWER = "label|answer|response|vote|rating|annotation|judge?ment|class|category|choice"
# For each role, patterns of plain headings. A later one counts only if no earlier one is found.
HEADINGS = {
    "task": [
        f"task|item|(task|item|image|hit|{_ITEM})id",
        _ITEM,
        "id",
        "image",
        "file",
        "filename",
        "name",
    ],
    "worker": [
        f"({PERSON})(id)?|username",
        f"({PERSON})name|(participant|respondent)(id)?|(annotated|labell?ed|rated)?by",
    ],
    "label": [ANSWER, "verdict|score|grade|decision|winner"],
    "gold": ["gold|golden|goldlabel|knownanswer"],
}
KEY = "(key)"  # the heading of a JSON object's keys
TRUTH = "truth|groundtruth|truelabel"
TEXT = "text|sentence|content|url|tweet|prompt"
TIME = "date|time|timestamp|(start|end|completion)(date|time)|(created|updated)at"
REMARK = "comments?|notes?|remarks?|reason|reasoning|rationale|explanation|feedback"
DERIVED = (
    "majority|consensus|final|adjudicated|resolved|aggregated?|(dis)?agree(ment|d)?|unanimous"
    "|plurality|reconciled"
    "|total|sum|mean|average|avg|median|sd|std|stdev|variance|entropy|confidence"
)
FREQUENCY = "n|count|freq|frequency|votes|nvotes"


class NoSuchColumn(ValueError):
    """The user named a column that the table lacks."""


@lru_cache(maxsize=100_000)
def plain(name: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def called(names: Iterable[str], pattern: str) -> list[str]:
    """The headings whose plain form is the pattern."""
    matches = re.compile(pattern).fullmatch
    return [name for name in names if matches(plain(name))]


def mentioning(names: Iterable[str], pattern: str) -> list[str]:
    """The short headings that have the pattern as one of their words."""
    return [name for name in names if len(parts := words(name)) <= 3 and called(parts, pattern)]


def without(names: Iterable[str], unwanted: Iterable[str | None]) -> list[str]:
    others = set(unwanted)
    return [name for name in names if name not in others]


def prefixed(names: Iterable[str], prefix: str) -> list[str]:
    return [name for name in names if name.lower().startswith(prefix)]


def named(names: Iterable[str], chosen: str) -> str:
    """The heading that the user means, in any case, with or without a platform's prefix."""
    names = list(names)
    if chosen in names:
        return chosen
    parts = {name: [plain(part) for part in re.split("[.:]", name)] for name in names}
    # "pet" is the whole heading, else Answer.pet.label without an end, else any part of one.
    whole = {name: ["".join(p)] for name, p in parts.items()}
    trimmed = {
        name: ["".join(p[1:]), "".join(p[:-1]), "".join(p[1:-1])] for name, p in parts.items()
    }
    for forms in (whole, trimmed, parts):
        found = [name for name in names if plain(chosen) in forms[name]]
        if len(found) == 1 and plain(chosen):
            return found[0]
    raise NoSuchColumn(f"There is no column {chosen!r} among {preview(names, 30)}.")


def all_named(cells: pd.DataFrame, chosen: Sequence[str]) -> list[str]:
    """The headings that the user means, where * stands for any text."""
    found = []
    for name in chosen:
        if name in cells:
            found.append(name)
        else:
            matches = [column for column in cells if "*" in name and fnmatchcase(column, name)]
            found += matches or [named(cells, name)]
    return list(dict.fromkeys(found))


def optional(cells: pd.DataFrame, name: str) -> pd.Series:
    """A platform's column, which is empty if the export lacks it."""
    found = [column for column in cells if column.casefold() == name.casefold()]
    found = found or called(cells, plain(name))
    return cells[found[0]] if found else blank(cells.index)


def only(found: Sequence[str], role: str) -> str:
    """The one candidate for a role."""
    if len(found) > 1:
        raise ValueError(f"The {role} could be {preview(found, 10)}. Pass {either(role, found)}.")
    return found[0]


def question(asked: Iterable[str], options: Options) -> str:
    """The question that the user chose, or the only one that is no box for comments."""
    names = list(asked)
    if options.label_column:
        return named(names, options.label_column)
    if not names:
        raise ValueError("It holds no answers.")
    return only(without(names, mentioning(names, REMARK)) or names, "label")


def either(role: str, candidates: Sequence[str]) -> str:
    return " or ".join(advice(**{f"{role}_column": name}) for name in candidates[:5])


def unclaimed(cells: pd.DataFrame, options: Options) -> list[str]:
    """The columns to which the user has given no role. The text can also be the item's id."""
    chosen = [options.worker_column, options.label_column, *options.task_column, *options.columns]
    chosen += [options.gold_column] if options.gold_column != "none" else []
    taken = set(all_named(cells, [name for name in chosen if name is not None]))
    taken |= {name for name in cells if name in (options.by, options.text_column)}
    return [name for name in cells if name not in taken]


def candidates(names: Sequence[str], role: str) -> list[str]:
    """The headings that most surely name a role."""
    return next(filter(None, (called(names, pattern) for pattern in HEADINGS[role])), [])


def find(cells: pd.DataFrame, role: str, options: Options) -> str | None:
    """The worker, label or gold column: the user's choice, or the one that is named for it."""
    chosen = getattr(options, f"{role}_column")
    if chosen is not None:
        return None if (role, chosen) == ("gold", "none") else named(cells, chosen)
    found = candidates(unclaimed(cells, options), role)
    return only(found, role) if found else None


def find_task(cells: pd.DataFrame, options: Options) -> list[str]:
    """The columns of the item's key: the user's, one named for it, or a lone `something_id`."""
    if options.task_column:
        return all_named(cells, options.task_column)
    names = unclaimed(cells, options)
    if found := [KEY] if KEY in cells else candidates(names, "task"):
        return [only(found, "task")]
    ids = [name for name in id_columns(names) if not mentioning([name], f"{PERSON}|{ANSWER}")]
    ids = [name for name in ids if name not in candidates(names, "worker")]
    return ids if len(ids) == 1 else []


def index_column(cells: pd.DataFrame) -> list[str]:
    """The column without a heading that pandas and R write first, if there is one."""
    return [""] if "" in cells else []


def id_columns(names: Iterable[str]) -> list[str]:
    return [
        name for name in names if name[-1:].isalpha() and words(name)[-1] in ("id", "uid", "uuid")
    ]


def likely_roles(cells: pd.DataFrame, names: Sequence[str], roles: Sequence[str]) -> str:
    """A guess to offer, from the headings' words; or else labels are fewest, and items most."""
    hints = {"task": "id|which", "worker": f"{PERSON}|name|who|model", "label": f"{ANSWER}|what"}
    left, guess = sorted(names[:50], key=lambda name: cells[name].nunique()), {}
    for role in roles:
        if hinted := [name for name in left if called(words(name), hints[role])]:
            guess[role] = hinted[0]
            left.remove(hinted[0])
    for role in without(["task", "label", "worker"], guess):
        if role in roles:
            guess[role] = left.pop(-1 if role == "task" else 0)
    return advice(**{f"{role}_column": guess[role] for role in roles}) + ", or the like"


def kept_columns(cells: pd.DataFrame, options: Options) -> dict[str, str]:
    """The columns of text and of groups, which stay beside the votes."""
    texts = called(cells, "(input|fields)?(text|sentence|content)")
    chosen = {"text": options.text_column or next(iter(texts), None), "group": options.by}
    return {part: named(cells, name) for part, name in chosen.items() if name}


def has(cells: pd.DataFrame, *names: str) -> bool:
    """Whether a table has all of a platform's columns, however they are cased and spaced."""
    return set(map(plain, names)) <= set(map(plain, cells))
