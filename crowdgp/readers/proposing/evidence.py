"""What the values in a table say for and against a way to read it, in points.

The points are rough log odds. They grow with the number of rows that bear them out, so headings,
which are worth three points at most, decide only where the values say little.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from crowdgp.readers import labels
from crowdgp.readers.parts import Options, Schema

SAMPLE_CELLS, SAMPLE_ROWS, SEARCHED_ROWS = 100_000, 2000, 1_000_000
FEW = 10  # pairs or rows that count for half as much as very many


@dataclass(frozen=True)
class Proposal:
    """A schema with its points, and the part of them that it owes to headings."""

    schema: Schema
    points: float
    named: float


@dataclass(frozen=True)
class Values:
    """Answers as codes of classes, with -1 for none, and each class as a number or else NaN."""

    codes: np.ndarray
    classes: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of(cls, cells: np.ndarray, options: Options) -> "Values":
        codes, spellings = pd.factorize(cells.ravel())
        verdicts = labels.verdicts(pd.Series(np.bincount(codes), spellings), options)
        absent = labels.no_answers(verdicts.values(), options) | {"", "[]"}
        keys = [None if one in absent else labels.class_key(one) for one in verdicts.values()]
        merged, classes = pd.factorize(np.array(keys, dtype=object))
        numbers = np.array([labels.number(name) for name in classes])
        return cls(merged[codes].reshape(cells.shape), classes, numbers)


@dataclass(frozen=True)
class Fit:
    """How well some values serve as the answers of given workers about given items."""

    points: float
    agreement: float  # beyond chance and beyond its own standard error
    is_answer: bool  # whether they are classes or scores that differ within items and workers


class Sample:
    """Some rows of a table, with each column as codes."""

    def __init__(self, cells: pd.DataFrame, options: Options) -> None:
        self.names = list(cells)
        self.places = {name: at for at, name in enumerate(self.names)}
        self.cells = cells.to_numpy(dtype=object)
        self.options = options
        self.ids = cache(self._ids)
        self.values = cache(self._values)

    def column(self, name: str) -> np.ndarray:
        return self.cells[:, self.places[name]]

    def filled(self, name: str) -> np.ndarray:
        return self.column(name) != ""

    def is_unique(self, name: str) -> bool:
        return distinct(self.ids(name)[self.filled(name)]) == self.filled(name).sum()

    def are_twins(self, one: tuple[str, ...], other: tuple[str, ...]) -> bool:
        """Whether two keys group the rows nearly alike, as an id and its text do."""
        coarser = min(distinct(self.ids(*one)), distinct(self.ids(*other)))
        return distinct(self.ids(*one, *other)) <= 1.1 * coarser

    def _ids(self, *names: str) -> np.ndarray:
        columns = [pd.factorize(self.column(name))[0] for name in names]
        return together(np.zeros(len(self.cells), dtype=int), *columns)

    def _values(self, *names: str) -> Values:
        return Values.of(self.cells[:, [self.places[name] for name in names]], self.options)


def sampled(cells: pd.DataFrame) -> pd.DataFrame:
    """Evenly spread rows, and others that share their ids, so that items keep their votes."""
    n_rows = np.clip(SAMPLE_CELLS // cells.shape[1], 2 * FEW, SAMPLE_ROWS)
    if len(cells) <= n_rows:
        return cells
    cells = cells.head(SEARCHED_ROWS)
    rows = [np.random.default_rng(0).choice(len(cells), max(n_rows // 5, FEW), replace=False)]
    seeds = cells.iloc[rows[0], : 2 * FEW]
    for name in seeds.nunique().loc[lambda n: n > FEW].nlargest(4).index:
        ids = pd.Index(seeds[name].unique())
        found = np.flatnonzero(cells[name].isin(ids))
        by_id = ids.get_indexer(cells[name].iloc[found[:SAMPLE_CELLS]])
        rows.append(found[by_id.argsort(kind="stable")[: n_rows // 2]])
    return cells.iloc[np.unique(np.concatenate(rows))]


def together(*codes: np.ndarray) -> np.ndarray:
    """One code for each combination of several."""
    joint = codes[0]
    for other in codes[1:]:
        joint = pd.factorize(joint * (other.max(initial=0) + 2) + other)[0]
    return joint


def distinct(*codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(together(*codes))))


def n_pairs(*codes: np.ndarray) -> float:
    """The pairs of rows that share all these codes."""
    sizes = np.bincount(together(*codes))
    return float(sizes @ (sizes - 1) / 2)


def repeated_share(item: np.ndarray, worker: np.ndarray) -> float:
    return 1 - distinct(item, worker) / max(len(item), 1)


def overlap(item: np.ndarray, worker: np.ndarray) -> float:
    """The share of the rows whose item was answered by another worker too."""
    first = np.unique(together(item, worker), return_index=True)[1]
    return float((np.bincount(item[first])[item] > 1).sum() / max(len(item), 1))


def design_points(item: np.ndarray, worker: np.ndarray) -> float:
    """A worker seldom answers an item twice. Items have several workers, and workers many items."""
    if len(item) < 2:
        return 0.0
    expected = n_pairs(item) * n_pairs(worker) / n_pairs(np.zeros_like(item))  # repeats, by chance
    avoided = max(expected - n_pairs(item, worker), 0) / (expected + 3)
    idle = (1 - overlap(worker, item)) * len(item) / (len(item) + FEW)
    more_items = np.clip(np.log(distinct(item) / distinct(worker)), -2, 2) * 0.6
    shared = overlap(item, worker)
    return 2 * shared + 1.5 * avoided + more_items - 6 * repeated_share(item, worker) - 3 * idle


def agreement(item: np.ndarray, worker: np.ndarray, answer: np.ndarray) -> tuple[float, float]:
    """Krippendorff's α between different workers, and the number of pairs that it rests on.

    Integers are classes, and floats lie on an interval scale.
    """

    def discord(*codes: np.ndarray) -> float:
        group = together(*codes)
        if answer.dtype.kind != "f":
            return n_pairs(group) - n_pairs(group, answer)
        sums, squares = np.bincount(group, answer), np.bincount(group, answer**2)
        return float(np.bincount(group) @ squares - sums @ sums)

    everyone = np.zeros_like(item)
    pairs = n_pairs(item) - n_pairs(item, worker)
    by_chance = discord(everyone) - discord(worker)
    if pairs == 0 or by_chance == 0:
        return 0.0, pairs
    observed = (discord(item) - discord(item, worker)) / pairs
    return 1 - observed * (n_pairs(everyone) - n_pairs(worker)) / by_chance, pairs


def beyond_noise(alpha: float, pairs: float) -> float:
    return max(alpha - 1 / np.sqrt(pairs), 0) if pairs else 0.0


def fit(
    item: np.ndarray, worker: np.ndarray, answer: np.ndarray, values: Values, traits: bool = True
) -> Fit:
    """Workers agree more than by chance, but an answer is no trait of the item or the worker."""
    if len(answer) == 0 or (traits and distinct(answer) == 1):
        return Fit(-2 if len(answer) else -6, 0, False)
    alpha, pairs = agreement(item, worker, answer)
    numbers, n_classes = values.numbers[answer], distinct(answer)
    is_counter = n_classes == len(answer) and not (numbers % 1).any()
    is_scale = bool(np.isfinite(numbers).all() and (np.diff(numbers) < 0).any() and not is_counter)
    if is_scale:
        alpha = max(alpha, agreement(item, worker, pd.Series(numbers).rank().to_numpy())[0])
    is_constant = [distinct(group, answer) == distinct(group) for group in (item, worker)]
    proofs = np.array([n_pairs(item), n_pairs(worker)]) * is_constant
    accord = beyond_noise(alpha, min(pairs, len(answer)))
    if is_constant[0]:  # people seldom agree without fail, and copies of a column always do
        accord = 0.0 if traits or distinct(worker) < 3 else min(accord, 0.1)
    variety = 0.0 if is_scale and accord else (n_classes - 1) / (len(answer) + FEW)
    points = 6 * np.sqrt(accord) - 5 * variety
    if not accord and not is_constant[0]:
        points -= 2 * pairs / (pairs + FEW**2)
    if traits:
        points -= 4 * (proofs / (proofs + FEW)).max()
    is_few = variety < 0.3 and (accord > 0.1 or n_classes <= labels.MANY_CLASSES)
    return Fit(points, accord, is_few and not is_constant[0] and not proofs.any())
