"""Which item to ask about next, and whom to ask (section 4 of the Fourier-features paper)."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from math import ceil
from numbers import Integral

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils import check_scalar

from crowdgp.analysis.evaluation import Model, answers_of, by_item, fitted_model
from crowdgp.compute.softmax import row_max
from crowdgp.crowd.constants import DEFAULTS
from crowdgp.votes import Annotations, as_pandas, locate, positions
from crowdgp.votes.matching import Answers, known_answers
from crowdgp.workers.confusions import normalised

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

    `max_per_worker` is by default a fifth of the questions. `available` lists the only pairs of
    `task` and `worker` that can be bought. Items in `gold` are not asked about, nor are the fit's
    known answers. The column `gain` adds up to the number of labels that should be put right.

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
    y, available = answers_of(model, y, Annotations), as_pandas(available)
    fit = fitted_model(model).results()
    probas = by_item(fit.probas, y).to_numpy()
    is_open = (known_answers(y, gold)[1] < 0) & ~y.tasks.isin(fit.held_out_probas.index)
    is_open &= y.is_asked()
    ranked = np.argsort(row_max(probas)[:, 0].round(9), kind="stable")
    ranked = ranked[is_open[ranked]]

    names = y.workers[:0] if y.anonymous else y.workers
    if available is not None:
        offering = pd.Index(available["worker"].unique())
        names = pd.Index([*names, *offering[positions(offering, names) < 0]])
    fitted = positions(names, fit.workers.index)
    workers = fit.workers.reset_index().reindex(fitted, columns=["accuracy", "flag"])
    usable = np.flatnonzero(workers["flag"].isna() | (workers["flag"] == ""))
    if available is None:
        accuracy = workers["accuracy"].fillna(fit.workers["accuracy"].mean()).to_numpy()
        enough = max(CANDIDATES, 2 * n // (max_per_worker or n + 1))
        best = usable[np.argsort(-accuracy[usable], kind="stable")[:enough]]
        items, who = np.reshape(np.meshgrid(ranked[: SHORTLIST * n], [*best, -1]), (2, -1))
    else:
        problem = "`available=` names the task {unknown}, not among the votes."
        items = locate(available["task"], y.tasks, problem)
        who = positions(available["worker"], names)

    # Each candidate is an item and a worker, or -1 for someone new.
    given = y.select_votes(np.isin(y.task_codes, items, kind="table"))
    pairs = given.worker_codes * np.int64(len(y)) + given.task_codes
    asked = pd.Index(who * len(y) + items).isin(pairs)
    allowed = np.isin(who, [*usable, -1]) & (y.anonymous | ~asked)
    shortlist = ranked[np.isin(ranked, items[allowed])][: SHORTLIST * n]
    allowed &= np.isin(items, shortlist)
    items, who = items[allowed], who[allowed]
    exhausted = len(names) > 1 and y.labels_per_worker().sum() == y.is_voted().sum() * len(names)

    def scored(score: Callable, items: np.ndarray, who: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(items))
        for worker, at in pd.Series(who).groupby(who).indices.items():
            (confusion,) = fit.confusions(np.append(fitted, -1)[[worker]])
            if worker < 0 and exhausted:
                confusion = np.eye(len(confusion))
            scores[at] = score(probas[items[at]], confusion)
        return scores

    information = scored(information_in_answer, items, who)
    n = min(n, len(shortlist))
    cap = max_per_worker or max(n // SPREAD, ceil(2 * n / max(len(np.unique(who[who >= 0])), 1)))
    chosen = _assign(items, who, information.round(9), n, cap)
    items, who = items[chosen], who[chosen]
    panel = by_item(fit.panel_probas, y).to_numpy()[items]
    softening = 1 if exhausted else _softening(panel, probas[items])
    gain = scored(partial(expected_gain, softening=softening), items, who)
    labels = by_item(fit.labels, y).iloc[items].to_numpy()
    whom = names[who] if (who >= 0).all() else np.array([*names, None])[who]
    table = pd.DataFrame({"task": y.tasks[items], "worker": whom, "label": labels})
    table["confidence"] = probas[items, positions(labels, fit.classes)]
    table["information"] = information[chosen]
    table["gain"] = np.nan if fit.probas_only_rank else gain
    return table.assign(ask=np.where(who >= 0, WORKER, EXPERT if exhausted else NEWCOMER))


def information_in_answer(probas: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """I(answer; class) = H(Σ_k p_k π_k) - Σ_k p_k H(π_k), in bits."""
    nats = special.entr(probas @ confusion).sum(-1) - special.entr(confusion).sum(-1) @ probas.T
    return nats.clip(0) / np.log(2)


def expected_gain(probas: np.ndarray, confusion: np.ndarray, softening: float = 1) -> np.ndarray:
    """Σ_l p(answer l) (the chance that the new label is right, less that of the old one).

    The model will soften the new vote as it did the others, so we add it before the softening.
    """
    unsoftened = special.softmax(softening * np.log(probas.clip(1e-300)), axis=1)
    gain = np.zeros(len(probas))
    for chances in confusion.T:
        after = normalised((unsoftened * chances) ** (1 / softening) + 1e-300)
        old = after[np.arange(len(probas)), probas.argmax(axis=1)]
        gain += unsoftened @ chances * (after.max(axis=1) - old)
    return gain


def _softening(panel: np.ndarray, softened: np.ndarray) -> float:
    """By what factor the model shrank these log odds, among the classes that are still likely."""
    logs = np.log(np.clip([panel, softened], 1e-12, 1))
    centred = logs - (softened * logs).sum(axis=2, keepdims=True)
    before, after = (softened * centred**2).sum(axis=(1, 2)) + 1e-6
    # The vote shares that were mixed in shrink them too, but a new vote moves those as well.
    return max(1, np.sqrt(before / after) * (1 - DEFAULTS.vote_weight))


def _assign(items: np.ndarray, who: np.ndarray, worth: np.ndarray, n: int, cap: int) -> np.ndarray:
    """The best n candidates, greedily: one for each item, and at most `cap` for each worker."""
    # Someone new gets an item only after every worker who could take it is full.
    rank = np.where(who >= 0, worth, pd.Series(worth).groupby(items).transform("min"))
    chosen: dict[int, int] = {}
    load = Counter[int]()
    # Lots break the ties, so that workers whom nothing tells apart share the batch evenly.
    lots = pd.util.hash_array(who * (items.max(initial=0) + 1) + items)
    for at in np.lexsort((lots, who < 0, -rank)):
        if len(chosen) == n:
            break
        if items[at] not in chosen and (who[at] < 0 or load[who[at]] < cap):
            chosen[items[at]] = at
            load[who[at]] += 1
    picks = np.array(list(chosen.values()), dtype=int)
    return picks[np.argsort(-worth[picks], kind="stable")]
