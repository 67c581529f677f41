"""Which item to ask about next, and whom to ask (section 4 of the Fourier-features paper)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from crowdgp.compute.rows import chunks
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions

SHORTLIST = 4  # doubtful items weighed for each question asked
CELLS = 2_000_000  # items x workers x classes scored at a time


def next_questions(
    model: Any,
    y: Annotations,
    n: int = 100,
    *,
    available: pd.DataFrame | None = None,
    gold: Any = None,
) -> pd.DataFrame:
    """The n most useful (task, worker) pairs, one for each item, and never a pair already asked.

    Among the least certain items, they are the pairs whose answer is expected to tell most
    about the true label: `information`, in nats. `available` limits the choice to its
    rows' task and worker. Items in `gold` are settled, so they are not asked about.
    """
    probas = model.probas_.to_numpy()[positions(y.tasks, model.probas_.index)]
    confusions = model.confusions_[positions(y.workers, model.annotators_.index)]
    worth = model.annotators_.get("weight", pd.Series(1.0, y.workers)).reindex(y.workers).to_numpy()
    asked = _pairs(y, y.task_codes, y.worker_codes)
    offered = None
    if available is not None:
        tasks, workers = (
            positions(available["task"], y.tasks),
            positions(available["worker"], y.workers),
        )
        if min(tasks.min(initial=0), workers.min(initial=0)) < 0:
            raise ValueError("`available` names a task or a worker that the votes do not have.")
        offered = _pairs(y, tasks, workers) > asked
    is_open = asked.sum(axis=1) < len(y.workers) if offered is None else offered.sum(axis=1) > 0
    if gold is not None:
        is_open &= positions(y.tasks, pd.Series(gold).dropna().index) < 0
    doubt = 1 - probas.max(axis=1)
    ranked = np.argsort(-doubt.round(9), kind="stable")
    items = ranked[is_open[ranked]][: SHORTLIST * n]

    noise = special.entr(confusions).sum(axis=2)
    best, information = np.zeros(len(items), dtype=int), np.zeros(len(items))
    for part in chunks(len(items), max(1, CELLS // noise.size)):
        rows = items[part]
        answers = np.tensordot(probas[rows], confusions, (1, 1))
        gain = (special.entr(answers).sum(axis=2) - probas[rows] @ noise.T) * worth
        gain[asked[rows].toarray() if offered is None else ~offered[rows].toarray()] = -np.inf
        best[part], information[part] = gain.argmax(axis=1), gain.max(axis=1).clip(0)
    top = np.argsort(-information.round(9), kind="stable")[:n]
    items, best, information = items[top], best[top], information[top]
    return pd.DataFrame(
        {
            "task": y.tasks[items],
            "worker": y.workers[best],
            "label": model.classes_[probas[items].round(9).argmax(axis=1)],
            "confidence": 1 - doubt[items],
            "information": information,
        }
    )


def _pairs(y: Annotations, tasks: np.ndarray, workers: np.ndarray) -> sparse.csr_array:
    entries = (np.ones(len(tasks), dtype=bool), (tasks, workers))
    return sparse.csr_array(entries, shape=(len(y), len(y.workers)))
