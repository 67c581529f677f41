"""What the values in a block of columns say about whether each column is a voter."""

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.readers.columns import mentioning
from crowdgp.readers.labels import class_key, no_answers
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
        self.numbers = np.append(pd.to_numeric(keys, errors="coerce"), np.nan)[self.codes]

    def strangers(self) -> list[str]:
        """The columns that hold values of their own, alone or as a smaller group."""
        from scipy.sparse.csgraph import connected_components

        rows, columns = np.nonzero(self.codes >= 0)
        shape = (len(self.names), self.n_classes)
        uses = sparse.csr_array((np.ones(len(rows)), (columns, self.codes[rows, columns])), shape)
        used = (uses > 0).astype(int)
        n_values = used.sum(axis=1)
        own = uses @ (used.sum(axis=0) == 1) > uses.sum(axis=1) / 2
        is_rule = (n_values == 1) & (self.codes < 0).any(axis=0)  # names one class, or is silent
        if 2 * is_rule.sum() > (n_values > 0).sum():
            strange = own & (n_values > 1)
        else:
            links = sparse.block_array([[None, used], [used.T, None]])
            group = connected_components(links, directed=False)[1][: len(self.names)]
            sizes = np.bincount(group, ~own & (n_values > 0))
            main = np.lexsort((np.bincount(group, n_values), -sizes))[0]
            strange = own | ((group != main) & (n_values > 0))
        return [name for name, is_strange in zip(self.names, strange, strict=True) if is_strange]

    def looks_like_counts(self) -> bool:
        """Counts of classes compete for an item's votes, where annotators rise and fall together."""
        x, filled = self.numbers, self.codes >= 0
        if not filled.any() or not (x[filled] >= 0).all():
            return False
        if mentioning(self.names, "n|num|counts?|votes") == self.names:
            return True
        totals = np.nansum(x, axis=1)
        if len(x) < 3 or (self.n_classes == 1 and filled.all()):
            return False
        if np.ptp(totals) < 0.02 * totals[0]:
            return bool((self.codes != self.codes[0]).any())
        means = np.nansum(x, axis=0) / filled.sum(axis=0).clip(1)
        centred = np.nan_to_num(x - means)
        # Var(sum) / sum of Var is 1 ± sqrt(2 / n) for unrelated columns, and more for annotators.
        limit = np.clip(1 - 3 * np.sqrt(2 / len(x)), 0.3, 0.9)
        compete = (centred.sum(axis=1) ** 2).sum() < limit * (centred**2).sum()
        return bool(compete and np.nanmax(x) > 1 and (np.nanmin(x) == 0 or not filled.all()))

    def last_is_derived(self) -> bool:
        """Whether the last column is always the others' majority, sum or mark of agreement."""
        others, last = self.codes[:, :-1], self.codes[:, -1]
        n_votes = (others >= 0).sum(axis=1)
        siding = ((others == last[:, None]) & (others >= 0)).sum(axis=1)
        highest = others.max(axis=1, keepdims=True)
        unanimous = ((others == highest) | (others < 0)).all(axis=1)
        if (~unanimous).sum() < MIN_SPLIT_ROWS or (others == last[:, None]).all(axis=0).any():
            return False  # too little to go on, or a copier
        number = self.numbers[:, -1]
        if (number == np.nansum(self.numbers[:, :-1], axis=1)).all():
            return True
        if unanimous.any() and ((number == unanimous).all() or (number == ~unanimous).all()):
            return True
        if self.n_classes > 100:
            return False
        most = np.max([(others == code).sum(axis=1) for code in range(self.n_classes)], axis=0)
        decided = ~unanimous & (2 * most > n_votes)
        return bool(decided.sum() >= MIN_SPLIT_ROWS and (siding == most)[2 * most > n_votes].all())
