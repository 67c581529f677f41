"""Quick statistics of answers as they were typed, which show whether a table was read rightly."""

from collections import Counter

import numpy as np
import pandas as pd

from crowdgp.analysis.agreement import agreement
from crowdgp.votes import Annotations, Scores, as_scores
from crowdgp.votes.limits import MAX_CLASSES
from crowdgp.votes.spelling import MARKS, NO_ANSWER, NUMBER, class_key

SAMPLE = 20_000  # rows
SELDOM = 0.02  # the share of rows that may be slips
ABSENT = {*MARKS, *NO_ANSWER}


def classes_used(cells: pd.DataFrame) -> dict[str, Counter]:
    """For each column that has answers, how often its first ones give each class."""
    used = {}
    for name, column in zip(cells, cells.head(SAMPLE).to_numpy(object).T, strict=True):
        keys = map(class_key, column[column != ""][:300])
        used[name] = Counter(key for key in keys if key not in ABSENT)
    return {name: counts for name, counts in used.items() if counts}


def fits(one: Counter, other: Counter) -> bool:
    """Whether half of one column's answers are among the other's, or within their range."""
    numbers = sorted(map(float, filter(NUMBER.fullmatch, other))) or [np.nan]
    own = filter(NUMBER.fullmatch, one)
    within = [key for key in own if numbers[0] <= float(key) <= numbers[-1]]
    return 2 * sum(map(one.__getitem__, {*within, *other})) >= one.total()


def rough_alpha(votes: pd.DataFrame, most_classes: int) -> float:
    """α of answers as they were typed, or −1 if they are no classes. Many numbers are scores."""
    votes = votes.assign(worker=range(len(votes)), label=votes["label"].map(class_key))
    y = Annotations.from_frame(votes, missing=list(ABSENT))
    are_scores = len(y.classes) > most_classes and all(map(NUMBER.fullmatch, y.classes))
    is_usable = are_scores or 1 < len(y.classes) <= MAX_CLASSES
    return np.nan_to_num(agreement(Scores(y) if are_scores else y).alpha) if is_usable else -1


def look_measured(y: Annotations) -> bool:
    """Whether classes that are numbers have fractions, or range widely and seldom coincide."""
    numbers = as_scores(y.classes)
    if (numbers % 1).any() or len(numbers) > MAX_CLASSES:
        return True
    return np.ptp(numbers) > 15 and not agreement(y[:2000]).alpha > 0.4


def are_followed(gold: pd.Series, y: Annotations) -> bool:
    """Whether the votes match known answers, in each of their classes, better than by chance."""
    truth = gold.reindex(y.tasks).to_numpy()[y.task_codes]
    right = pd.Series(y.classes[y.label_codes] == truth).groupby(truth).mean().mean()
    return not right <= (1 / len(y.classes) + 0.1 if len(gold) > 3 else 0)


def splits(cells: pd.DataFrame, name: str, by: list, slips: float = SELDOM) -> bool:
    """Whether a column differs among the rows that agree in some others."""
    return not by or cells.groupby([*by, name]).ngroups > cells.groupby(by).ngroups * (1 + slips)


def item_key(cells: pd.DataFrame, start: str, others: list, worker: list) -> list:
    """The start, and as many others as it takes until a worker seldom meets an item twice."""
    key = [start]
    while others and (repeats := cells.duplicated(key + worker).mean()) > SELDOM:
        left = pd.Series({n: cells.duplicated([*key, n, *worker]).mean() for n in others[:12]})
        if left.min() > 0.7 * repeats:
            break
        key.append(left.idxmin())
    return key
