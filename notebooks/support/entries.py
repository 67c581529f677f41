"""The entries of config.yaml: methods, datasets and experiments."""

from collections.abc import Collection, Iterable
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar

STUDIES = ("grid", "leaderboard")
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Method:
    estimator: str
    arguments: dict[str, Any] = field(default_factory=dict)
    features: str = "required"
    runs_in: Collection[str] = STUDIES
    without: Collection[str] = ()  # datasets that it is not run on
    needs: str = ""  # a distribution without which the method is left out

    def __post_init__(self) -> None:
        check_names([self.features], ("required", "optional", "ignored"), "value of features")
        check_names(self.runs_in, STUDIES, "study")


@dataclass(frozen=True)
class Source:
    """Where a dataset comes from."""

    loader: str
    arguments: dict[str, Any] = field(default_factory=dict)
    features: bool = True
    runs_in: Collection[str] = STUDIES
    files: Collection[str] = ()  # patterns of data files that the loader's code does not name
    default: bool = True

    def __post_init__(self) -> None:
        check_names(self.runs_in, STUDIES, "study")


@dataclass(frozen=True)
class Experiment:
    """One run of a notebook. Its files are named within the results folder."""

    notebook: str
    parameters: dict[str, Any] = field(default_factory=dict)
    reads: Collection[str] = ()
    writes: Collection[str] = ()
    figures: dict[str, str] = field(default_factory=dict)  # file name: caption
    default: bool = True
    keep: bool = False
    grids: Collection[str] = ()  # empty for every grid
    timed_cores: int = 0
    mem_mb: int = 3000
    minutes: int = 30

    @property
    def is_kept(self) -> bool:
        """Whether its executed copy stands with the results."""
        return bool(self.keep or self.figures or self.reads)


def parse(kind: type[Entry], name: str, entry: dict[str, Any]) -> Entry:
    """`entry` as a dataclass, or an error that names the entry and the key."""
    keys = fields(kind)  # type: ignore[arg-type]
    try:
        check_names(entry, [key.name for key in keys], "key")
        for key in keys:
            if key.default is key.default_factory is MISSING and key.name not in entry:
                raise ValueError(f"It needs the key {key.name!r}.")
        return kind(**entry)
    except ValueError as error:
        raise ValueError(f"In config.yaml, under {name!r}: {error}") from None


def check_names(names: Iterable[str], known: Collection[str], what: str) -> None:
    if isinstance(names, str):
        raise ValueError(f"Write a list, as [{names}].")
    for name in names:
        if name not in known:
            raise ValueError(f"There is no {what} {name!r}; choose from {list(known)}.")
