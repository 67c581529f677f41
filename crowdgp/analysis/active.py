"""Which item to ask about next, and whom to ask (section 4 of the Fourier-features paper)."""

from collections import Counter
from math import ceil
from numbers import Integral

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils import check_scalar

from crowdgp.analysis.evaluation import Model, by_item, fitted_model
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions, preview
from crowdgp.votes.known_answers import Answers, known_answers

SHORTLIST = 4  # doubtful items weighed for each question asked
CANDIDATES = 50  # the most accurate workers who are weighed, unless the cap needs more
SPREAD = 5  # by default, the fewest workers among whom the questions are shared
WORKER, NEWCOMER, EXPERT = "this worker", "a new worker", "an expert"


def next_questions(
    model: Model,
    y: Annotations,
    n: int = 100,
    max_per_worker: int | None = None,
    *,
    available: pd.DataFrame | None = None,
    gold: Answers = None,
) -> pd.DataFrame:
    """The n most useful questions: one for each item, and never a pair that was already asked.

    `available` lists the only pairs of `task` and `worker` that can be bought. Items in `gold` are
    not asked about, nor are the fit's known answers. docs/analysis.md explains the columns.

    >>> from crowdgp.baselines import MajorityVote
    >>> votes = {"ann": ["a", "b", "a"], "bob": ["a", "b", "b"], "cy": ["a", "b", None]}
    >>> y = Annotations.from_matrix(pd.DataFrame(votes))
    >>> next_questions(MajorityVote().fit(None, y), y, 1)[["task", "worker", "ask"]]
       task worker          ask
    0     2     cy  this worker
    """
    check_scalar(n, "n", Integral, min_val=0)
    if max_per_worker is not None:
        check_scalar(max_per_worker, "max_per_worker", Integral, min_val=1)
    fit = fitted_model(model).results()
    probas = by_item(fit.probas, y).to_numpy()
    is_open = (known_answers(y, gold)[1] < 0) & (positions(y.tasks, fit.held_out_probas.index) < 0)
    ranked = np.argsort(probas.max(axis=1).round(9), kind="stable")
    ranked = ranked[is_open[ranked]]

    names = y.workers[:0] if y.anonymous else y.workers
    if available is not None:
        offering = pd.Index(available["worker"].unique())
        names = pd.Index([*names, *offering[positions(offering, names) < 0]])
    fitted = positions(names, fit.workers.index)
    workers = fit.workers.reset_index().reindex(fitted, columns=["accuracy", "flag"])
    usable = np.flatnonzero(workers["flag"].fillna("") == "")
    if available is None:
        accuracy = workers["accuracy"].fillna(fit.workers["accuracy"].mean()).to_numpy()
        enough = max(CANDIDATES, 2 * n // (max_per_worker or n + 1))
        best = usable[np.argsort(-accuracy[usable], kind="stable")[:enough]]
        items, who = np.reshape(np.meshgrid(ranked[: SHORTLIST * n], [*best, -1]), (2, -1))
    else:
        items, who = positions(available["task"], y.tasks), positions(available["worker"], names)
        if (items < 0).any():
            unknown = preview(available["task"][items < 0].unique())
            raise ValueError(f"`available=` names the task {unknown}, not among the votes.")

    # Each candidate is an item and a worker, or -1 for someone new.
    asked = np.isin(who * len(y) + items, y.worker_codes * np.int64(len(y)) + y.task_codes)
    allowed = np.isin(who, [*usable, -1]) & (y.anonymous | ~asked)
    shortlist = ranked[np.isin(ranked, items[allowed])][: SHORTLIST * n]
    allowed &= np.isin(items, shortlist)
    items, who = items[allowed], who[allowed]
    exhausted = len(names) > 1 and y.n_votes - y.n_repeats == y.is_voted().sum() * len(names)

    information, gain = np.zeros((2, len(items)))
    for worker, at in pd.Series(who).groupby(who).indices.items():
        (confusion,) = confusions_of(model, np.append(fitted, -1)[[worker]])
        if worker < 0 and exhausted:
            confusion = np.eye(len(confusion))
        information[at] = information_in_answer(probas[items[at]], confusion)
        gain[at] = expected_gain(probas[items[at]], confusion)

    n = min(n, len(shortlist))
    cap = max_per_worker or max(n // SPREAD, ceil(2 * n / max(len(np.unique(who[who >= 0])), 1)))
    chosen = _assign(items, who, information.round(9), n, cap)
    items, who = items[chosen], who[chosen]
    labels = by_item(fit.labels, y).to_numpy()[items]
    return pd.DataFrame(
        {
            "task": y.tasks[items],
            "worker": names[who] if (who >= 0).all() else np.array([*names, None])[who],
            "label": labels,
            "confidence": probas[items, positions(labels, fit.classes)],
            "information": information[chosen],
            "gain": np.nan if fit.probas_only_rank else gain[chosen],
            "ask": np.where(who >= 0, WORKER, EXPERT if exhausted else NEWCOMER),
        }
    )


def confusions_of(model: Model, workers: np.ndarray) -> np.ndarray:
    """Those rows of `confusions_`, which may be too large to hold whole. -1 is a new worker."""
    fit = fitted_model(model).results()
    labels = np.arange(len(fit.classes))
    chances = fit.vote_chances(workers.repeat(len(labels)), np.tile(labels, len(workers)))
    return chances.reshape(-1, len(labels), len(labels)).transpose(0, 2, 1)


def information_in_answer(probas: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """I(answer; class) = H(Σ_k p_k π_k) - Σ_k p_k H(π_k), in bits."""
    nats = special.entr(probas @ confusion).sum(-1) - special.entr(confusion).sum(-1) @ probas.T
    return nats.clip(0) / np.log(2)


def expected_gain(probas: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """Σ_l max_k p_k π_kl - max_k p_k: the best guess after the answer, less the best before."""
    after = sum((probas * chances).max(axis=1) for chances in confusion.T)
    return (after - probas.max(axis=1)).clip(0)


def _assign(items: np.ndarray, who: np.ndarray, worth: np.ndarray, n: int, cap: int) -> np.ndarray:
    """The best n candidates, greedily: one for each item, and at most `cap` for each worker."""
    # Someone new gets an item only after every worker who could take it is full.
    rank = np.where(who >= 0, worth, pd.Series(worth).groupby(items).transform("min"))
    chosen: dict[int, int] = {}
    load = Counter[int]()
    for at in np.lexsort((who < 0, -rank)):
        if len(chosen) < n and items[at] not in chosen and (who[at] < 0 or load[who[at]] < cap):
            chosen[items[at]] = at
            load[who[at]] += 1
    picks = np.array(list(chosen.values()), dtype=int)
    return picks[np.argsort(-worth[picks], kind="stable")]


def worker_flags(model: Model, y: Annotations) -> pd.Series:
    return fitted_model(model).results().workers["flag"]
