"""What the values in a block of columns say about whether each column is a voter."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.readers.labels import NUMBER, class_key, no_answers
from crowdgp.readers.parts import Options

MAX_CELLS = 2_000_000  # the first rows say enough
MIN_SPLIT_ROWS = 10  # on fewer, a good annotator may well side with the majority every time


class Grid:
    """Rows x columns of class codes, with -1 for no answer."""

    def __init__(self, cells: pd.DataFrame, options: Options) -> None:
        self.names = list(cells)
        values = cells.head(MAX_CELLS // len(self.names) + 1).to_numpy(dtype=object)
        codes, labels = pd.factorize(values.ravel())
        absent = no_answers(labels, options) | {""}
        merged, keys = pd.factorize(
            np.array([None if label in absent else class_key(label) for label in labels], object)
        )
        self.codes = merged[codes].reshape(values.shape)
        self.n_classes = len(keys)
        self.numbers = np.array([*map(number, keys), np.nan])[self.codes]

    def strangers(self) -> list[str]:
        """The columns that hold values of their own, alone or as a smaller group."""
        from scipy.sparse.csgraph import connected_components

        rows, columns = np.nonzero(self.codes >= 0)
        shape = (len(self.names), self.n_classes)
        uses = sparse.csr_array((np.ones(len(rows)), (columns, self.codes[rows, columns])), shape)
        used = (uses > 0).astype(int)
        n_values = used.sum(axis=1)
        is_own = used.sum(axis=0) == 1
        own = (uses @ is_own > uses.sum(axis=1) / 2) & (used @ is_own > n_values / 2)
        if self.holds_rules() or n_values.max() == 1:
            strange = own & (n_values > 1)
        else:
            links = sparse.block_array([[None, used], [used.T, None]])
            group = connected_components(links, directed=False)[1][: len(self.names)]
            sizes = np.bincount(group, ~own & (n_values > 0))
            main = np.lexsort((np.bincount(group, n_values), -sizes))[0]
            strange = own | ((group != main) & (n_values > 0))
        return [name for name, is_strange in zip(self.names, strange, strict=True) if is_strange]

    def holds_rules(self) -> bool:
        """Whether most columns either name their one class or are silent."""
        given, highest = self.codes >= 0, self.codes.max(axis=0)
        one_class = ((self.codes == highest) | ~given).all(axis=0) & given.any(axis=0)
        return bool(2 * (one_class & ~given.all(axis=0)).sum() > given.any(axis=0).sum())

    def holds_counts(self) -> bool:
        given = self.numbers[self.codes >= 0]
        return len(given) > 0 and bool(((given >= 0) & (given == given.round())).all())

    def holds_shares(self) -> bool:
        totals = np.nansum(self.numbers, axis=1)
        return bool((self.numbers % 1 > 0).any() and np.allclose(totals, 1, atol=0.02))

    def compete(self, named_unlike: bool) -> bool:
        """Counts of classes compete for an item's votes; annotators rise and fall together."""
        filled, x = self.codes >= 0, np.nan_to_num(self.numbers)
        if len(x) < 3 or (self.codes == self.codes[0]).all():
            return False
        if np.ptp(x.sum(axis=1)) == 0 or self.n_classes == 1:
            return True
        # The ratio is 1 ± sqrt(2 / n) for unrelated columns. A blank may be a count of 0, but
        # annotators who share out the items leave blanks too, so the filled cells must compete.
        limit = np.clip(1 - 3 * np.sqrt(2 / len(x)), 0.6 if named_unlike else 0.3, 0.9)
        among_filled = (x - x.sum(axis=0) / filled.sum(axis=0).clip(1)) * filled
        blanks_are_zeros = (
            x[filled].min() > 0 and named_unlike and _variance_ratio(among_filled) < 1
        )
        centred = x - x.mean(axis=0) if blanks_are_zeros else among_filled
        like_counts = x.max() > 1 and (x.min() == 0 or self.n_classes > 10)  # unlike a 1-5 scale
        return bool(like_counts and _variance_ratio(centred) < limit)

    def is_lopsided(self) -> bool:
        """Counts with unequal totals are mostly small, and no more alike in a row than apart."""
        rows, columns = np.nonzero(self.codes >= 0)
        x, in_row = self.numbers[rows, columns], rows[1:] == rows[:-1]
        if in_row.sum() < 3 or x.max() < 4 or x.min() > 1 or x.mean() > 0.45 * x.max():
            return False
        shuffled = np.random.default_rng(0).choice(x, (2, 1000))
        return _ratio_distance(x[1:][in_row], x[:-1][in_row]) > 0.8 * _ratio_distance(*shuffled)

    def is_derived(self, at: int) -> bool:
        """Whether a column is always the others' majority, sum or mark of agreement."""
        others, column = np.delete(self.codes, at, axis=1), self.codes[:, at]
        n_votes = (others >= 0).sum(axis=1)
        siding = ((others == column[:, None]) & (others >= 0)).sum(axis=1)
        highest = others.max(axis=1, keepdims=True)
        unanimous = ((others == highest) | (others < 0)).all(axis=1)
        if (~unanimous).sum() < MIN_SPLIT_ROWS or (others == column[:, None]).all(axis=0).any():
            return False  # too little to go on, or a copier
        value = self.numbers[:, at]
        if (value == np.nansum(np.delete(self.numbers, at, axis=1), axis=1)).all():
            return True
        if unanimous.any() and ((value == unanimous).all() or (value == ~unanimous).all()):
            return True
        if self.n_classes > 100:
            return False
        most = np.max([(others == code).sum(axis=1) for code in range(self.n_classes)], axis=0)
        decided = ~unanimous & (2 * most > n_votes)
        return bool(decided.sum() >= MIN_SPLIT_ROWS and (siding == most)[2 * most > n_votes].all())


def number(label: str) -> float:
    """A cell as a count, where a tick is 1."""
    key = "1" if label.lower() in ("x", "\u2713") else class_key(label)
    return float(key) if NUMBER.fullmatch(key) and len(key) < 20 else np.nan


def _ratio_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The mean of |a - b| / (a + b), for whole numbers."""
    return float(np.mean(abs(a - b) / np.maximum(a + b, 1)))


def _variance_ratio(centred: np.ndarray) -> float:
    """Var(sum of the columns) / sum of Var(column)."""
    return (centred.sum(axis=1) ** 2).sum() / (centred**2).sum() if centred.any() else 1.0
