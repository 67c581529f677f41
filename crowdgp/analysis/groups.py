"""Groups of items, such as the systems whose outputs were judged, or the prompts they answered."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crowdgp.votes import Annotations, encode, positions, preview

NO_GROUP = "(no group)"

Groups: TypeAlias = pd.Series | Mapping | ArrayLike | None


def group_codes(y: Annotations, by: Groups) -> tuple[np.ndarray, pd.Index]:
    """Each item's group as a code, and the groups' names. Items without one are kept together."""
    if by is None:
        return np.zeros(len(y), dtype=int), pd.Index(["all"], name="group")
    codes, names = encode(for_each_item(y, by, "by", "group"))
    if (codes < 0).any():
        codes = np.where(codes < 0, len(names), codes)
        names = names.append(pd.Index([NO_GROUP]))
    return codes, names.rename("group")


def prompt_codes(y: Annotations, paired_by: Groups) -> np.ndarray:
    """Each item's prompt as a code. An item without one is a prompt of its own."""
    own = np.arange(len(y))
    if paired_by is None:
        return own
    codes, names = encode(for_each_item(y, paired_by, "paired_by", "prompt"))
    return np.where(codes < 0, len(names) + own, codes)


def for_each_item(y: Annotations, given: Groups, name: str, noun: str) -> pd.Series:
    if isinstance(given, str):
        if y.groups is not None and given == y.groups.name:
            return y.groups
        fix = f"Give that column as a Series by task, or read the votes with `{name}={given!r}`."
        raise ValueError(f"`{name}=` needs each item's {noun}, not the name {given!r}. {fix}")
    values = pd.Series(given)
    if not isinstance(given, pd.Series | Mapping):
        if len(values) != len(y):
            raise ValueError(f"`{name}=` has {len(values):,} {noun}s for {len(y):,} items.")
        return values.set_axis(y.tasks)
    rows = positions(y.tasks, values.index)
    if len(values) and (rows < 0).all():
        problem = f"`{name}=` is indexed by {preview(values.index)}"
        raise ValueError(f"{problem}, not by the tasks {preview(y.tasks)}.")
    return values.reset_index(drop=True).reindex(rows).set_axis(y.tasks)
