"""Which item to ask about next, and whom to ask (section 4 of the Fourier-features paper)."""

from collections import Counter
from collections.abc import Callable
from math import ceil
from numbers import Integral

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar

from crowdgp.analysis.evaluation import by_item, fitted_model
from crowdgp.base import CrowdEstimator
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions, preview
from crowdgp.votes.known_answers import Answers, known_answers
from crowdgp.workers.flags import flag_workers

SHORTLIST = 4  # doubtful items weighed for each question asked
CANDIDATES = 50  # the most accurate workers who are weighed, unless the cap needs more
SPREAD = 5  # by default, the fewest workers among whom the questions are shared
WORKER, NEWCOMER, EXPERT = "this worker", "a new worker", "an expert"

Score = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of items' probabilities and a confusion


def next_questions(
    model: CrowdEstimator | Pipeline,
    y: Annotations,
    n: int = 100,
    max_per_worker: int | None = None,
    *,
    available: pd.DataFrame | None = None,
    gold: Answers = None,
) -> pd.DataFrame:
    """The n most useful questions: one for each item, and never a pair that was already asked.

    Among the least certain items, they are the pairs of item and worker whose answer is expected
    to tell most about the true label. Flagged workers are left out.

    Parameters
    ----------
    model : estimator or Pipeline
        Any of crowdgp's, fitted. A worker whom it has not seen is taken to be an average one.
    y : Annotations
        The votes so far.
    n : int
        The most questions to return.
    max_per_worker : int, optional
        By default a fifth of the questions or, in a small crowd, twice an equal share.
    available : DataFrame, optional
        The only pairs that can be bought, as columns `task` and `worker`.
    gold : Series or mapping, optional
        Known answers by task, which are not asked about. Nor are those of the fit.

    Returns
    -------
    DataFrame
        `task`, `worker`, the present `label` and its `confidence`, the answer's `information` in
        bits, and its `gain`: the expected rise in the chance that the label is right. Where none
        of the workers can be asked, `worker` is empty and `ask` says "a new worker" or, if every
        worker has seen every item, "an expert".

    References
    ----------
    Morales-Álvarez, Ruiz, Santos-Rodríguez, Molina and Katsaggelos (2019), Scalable and efficient
    learning from crowds with Gaussian processes, section 4.

    Examples
    --------
    >>> from crowdgp.baselines import MajorityVote
    >>> votes = {"ann": ["a", "b", "a"], "bob": ["a", "b", "b"], "cy": ["a", "b", None]}
    >>> y = Annotations.from_matrix(pd.DataFrame(votes))
    >>> next_questions(MajorityVote().fit(None, y), y, 1)[["task", "worker", "ask"]]
       task worker          ask
    0     2     cy  this worker
    """
    model = fitted_model(model)
    fit = model.results()
    check_scalar(n, "n", Integral, min_val=0)
    if max_per_worker is not None:
        check_scalar(max_per_worker, "max_per_worker", Integral, min_val=1)
    probas, workers = by_item(fit.probas, y).to_numpy(), _workers(model, y, available)
    shape = (len(y), len(workers))
    votes = y.select_votes(np.arange(0)) if y.anonymous else y
    asked = _pairs(votes.task_codes, votes.worker_codes, shape)
    is_open = ~_settled(model, y, gold)
    if available is not None:
        offered = _offers(available, y, workers) > asked
        is_open &= offered.sum(axis=1) > 0
    ranked = np.argsort(probas.max(axis=1).round(9), kind="stable")
    items = ranked[is_open[ranked]][: SHORTLIST * n]
    probas, n = probas[items], min(n, len(items))

    # The candidates: each is a row of the shortlist and a worker, or -1 for someone else.
    if available is not None:
        row, who = offered[items].nonzero()
    else:
        enough = max(CANDIDATES, 2 * n // (max_per_worker or n + 1))
        best = workers.reset_index(drop=True).query("usable").nlargest(enough, "accuracy").index
        unasked = ~asked[items][:, best].toarray()
        row, column = np.nonzero(np.column_stack([unasked, np.ones(len(items))]))
        who = np.append(best, -1)[column]
    crowd = max(len(np.unique(who[who >= 0])), 1)
    cap = max_per_worker or max(n // SPREAD, ceil(2 * n / crowd))

    exhausted = len(workers) > 1 and asked.nnz == y.is_voted().sum() * len(workers)
    fitted = np.append(workers["fitted"], -1)

    def scored(score: Score, candidates: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(candidates))
        for worker, at in pd.Series(candidates).groupby(who[candidates]).indices.items():
            (confusion,) = confusions_of(model, fitted[[worker]])
            if worker < 0 and exhausted:
                confusion = np.eye(len(confusion))
            scores[at] = score(probas[row[candidates[at]]], confusion)
        return scores

    information = scored(information_in_answer, np.arange(len(row)))
    chosen = _assign(row, who, information.round(9), n, cap)
    tasks, askees = y.tasks[items[row[chosen]]], who[chosen]
    labels = fit.labels.iloc[positions(tasks, fit.labels.index)].to_numpy()
    names = workers.index if (askees >= 0).all() else np.array([*workers.index, None], dtype=object)
    return pd.DataFrame(
        {
            "task": tasks,
            "worker": names[askees],
            "label": labels,
            "confidence": probas[row[chosen], positions(labels, fit.classes)],
            "information": information[chosen],
            "gain": np.nan if fit.probas_only_rank else scored(expected_gain, chosen),
            "ask": np.where(askees >= 0, WORKER, EXPERT if exhausted else NEWCOMER),
        }
    )


def confusions_of(model: CrowdEstimator, workers: np.ndarray) -> np.ndarray:
    """Those rows of `confusions_`, which may be too large to hold whole. -1 is a new worker."""
    fit = model.results()
    n_classes = len(fit.classes)
    chances = fit.vote_chances(
        workers.repeat(n_classes), np.tile(np.arange(n_classes), len(workers))
    )
    return chances.reshape(-1, n_classes, n_classes).transpose(0, 2, 1)


def information_in_answer(probas: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """I(answer; class) = H(Σ_k p_k π_k) - Σ_k p_k H(π_k), in bits."""
    nats = special.entr(probas @ confusion).sum(-1) - special.entr(confusion).sum(-1) @ probas.T
    return nats.clip(0) / np.log(2)


def expected_gain(probas: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """Σ_l max_k p_k π_kl - max_k p_k: the best guess after the answer, less the best before."""
    after = sum((probas * chances).max(axis=1) for chances in confusion.T)
    return (after - probas.max(axis=1)).clip(0)


def worker_flags(model: CrowdEstimator, y: Annotations) -> pd.Series:
    """Each worker's flag: the model's own, or else from its probabilities."""
    if "flag" in model.annotators_ or y.anonymous:
        return model.annotators_.get("flag", pd.Series(dtype=str))
    probas = by_item(model.probas_, y).to_numpy()
    return pd.Series(flag_workers(y, probas), y.workers, name="flag")


def _workers(model: CrowdEstimator, y: Annotations, available: pd.DataFrame | None) -> pd.DataFrame:
    """Those of the votes and then those only on offer, with each one's row in the fit, or -1."""
    names = y.workers[:0] if y.anonymous else y.workers
    if available is not None:
        offering = pd.Index(available["worker"].unique())
        if len(new := offering[positions(offering, names) < 0]):
            names = names.append(new)
    fitted, flags = positions(names, model.annotators_.index), worker_flags(model, y)
    accuracies = model.annotators_["accuracy"]
    table = {
        "fitted": fitted,
        "accuracy": np.append(accuracies, accuracies.mean())[fitted],
        "usable": positions(names, flags.index[flags != ""]) < 0,
    }
    return pd.DataFrame(table, names)


def _settled(model: CrowdEstimator, y: Annotations, gold: Answers) -> np.ndarray:
    settled = known_answers(y, gold)[1] >= 0
    if (held_out := getattr(model, "held_out_probas_", None)) is not None:
        settled |= positions(y.tasks, held_out.index) >= 0
    return settled


def _offers(available: pd.DataFrame, y: Annotations, workers: pd.DataFrame) -> sparse.csr_array:
    tasks = positions(available["task"], y.tasks)
    if (tasks < 0).any():
        strangers = available["task"][tasks < 0].unique()
        raise ValueError(f"`available=` names the task {preview(strangers)}, not among the votes.")
    who = positions(available["worker"], workers.index)
    usable = workers["usable"].to_numpy()[who]
    return _pairs(tasks[usable], who[usable], (len(y), len(workers)))


def _pairs(tasks: np.ndarray, workers: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(tasks), dtype=bool), (tasks, workers)), shape=shape)


def _assign(row: np.ndarray, who: np.ndarray, worth: np.ndarray, n: int, cap: int) -> np.ndarray:
    """The best n candidates, greedily: one for each item, and at most `cap` for each worker."""
    # Someone else gets an item only after every worker who could take it is full.
    rank = np.where(who >= 0, worth, pd.Series(worth).groupby(row).transform("min"))
    chosen: dict[int, int] = {}
    load = Counter[int]()
    order = np.lexsort((who < 0, -rank))
    for at, item, worker in zip(
        *(part.tolist() for part in (order, row[order], who[order])), strict=True
    ):
        if len(chosen) == n:
            break
        if item not in chosen and (worker < 0 or load[worker] < cap):
            chosen[item] = at
            load[worker] += 1
    picks = np.array(list(chosen.values()), dtype=int)
    return picks[np.argsort(-worth[picks], kind="stable")]
