"""Where the time goes in the two papers' methods."""

import time
from functools import partial

import numpy as np
from sklearn.svm import LinearSVC

from crowdgp import IRCM, RFFGPCR, CrowdGP
from crowdgp.compute.inputs import Inputs
from crowdgp.compute.rows import open_rows
from crowdgp.datasets import CUBES_SENSITIVITY, CUBES_SPECIFICITY, make_cubes
from crowdgp.fourier.latent import RandomFrequencies
from crowdgp.ircm.filling import fill_labels
from crowdgp.ircm.reweighting import Consensus, ConsensusSettings, reweighted_consensus
from support.benchmark.timing import Figures, in_turns, seconds
from support.labelers import make_tasks, simulate_answers
from support.parts import subsample
from support.small_sets import load_small


def objective_over_floor(n: int, repeats: int) -> Figures:
    """One evaluation of eq. (17) with its gradient, over its two large products alone."""
    X, rng = make_cubes(n, random_state=0)[0], np.random.default_rng(0)
    draws, F = rng.standard_normal((200, 15)), rng.random((n, 400), dtype=np.float32)
    product = F.copy()

    def ratio(latent: RandomFrequencies) -> float:
        with open_rows(X) as rows:
            theta, sites = np.zeros(2), rows.place(np.tile([0.1, 0.12], (n, 1)))
            elapsed = seconds(
                lambda: latent.differentiate(
                    rows, theta, sites, latent.condition(rows, theta, sites)
                )
            )
        floor = seconds(lambda: (F.T @ F, np.matmul(F, F[:400], out=product)))
        time.sleep(0.2)  # BLAS's idle threads spin for a moment
        return elapsed / floor

    figures = {}
    for case, n_probes in [("", None), (", with 40 probes", 40)]:
        latent = RandomFrequencies(Inputs.of(X), draws, n_probes=n_probes)
        median = np.median([ratio(latent) for _ in range(repeats)])
        figures[f"RFF-200: eq. (17) with gradient over its BLAS floor{case}"] = float(median)
    return figures


def gap_to_optimum(n: int) -> Figures:
    """Against a fit with a thousandth of the tolerance, which rules out the probes."""
    X, y, _ = make_cubes(n, random_state=0)
    quick, thorough = (
        RFFGPCR(200, tol=tol, random_state=0, progress=False).fit(X, y) for tol in (1e-4, 1e-7)
    )
    rates = quick.annotators_[["sensitivity", "specificity"]].to_numpy().T
    return {
        f"RFF-200: nats below the optimum, where tol allows {1e-4 * n:g} an iteration": (
            thorough.bound_history_[-1] - quick.bound_history_[-1]
        ),
        "RFF-200: largest error in an annotator's sensitivity or specificity": np.abs(
            rates - [CUBES_SENSITIVITY, CUBES_SPECIFICITY]
        ).max(),
    }


def ircm_stages(n: int, repeats: int) -> Figures:
    """Consensus against filling; and the growth of one of its iterations, whose number varies."""
    topic, (task, *_) = make_tasks("generated")
    y = task.votes(simulate_answers(topic, np.random.default_rng(0)))
    fill = partial(fill_labels, task.X, y, LinearSVC(dual=False))
    filled, each = fill().labels, []
    for size in (n // 10, n):
        many = filled[np.random.default_rng(0).integers(len(filled), size=size)]
        each.append(seconds(partial(_consensus, many), repeats) / len(_consensus(many).history))
    ratio = seconds(partial(_consensus, filled), 7 * repeats) / seconds(fill, 7 * repeats)
    return {
        f"IRCM, {len(filled)} items: consensus time over filling time": ratio,
        f"IRCM consensus: time for {n:,} items over a tenth of them": each[1] / each[0],
    }


def ircm_on_many_classes(n: int, repeats: int) -> Figures:
    """Five simulated workers, of whom three vote on each item."""
    data = subsample(load_small("30 classes", 0), n, 0)
    models = {"IRCM": IRCM(random_state=0), "CrowdGP": CrowdGP()}
    times = in_turns(
        {name: partial(it.fit, data.X, data.y) for name, it in models.items()}, repeats
    )
    title = f"IRCM, {n:,} items in 30 classes"
    ratio = times["IRCM"] / times["CrowdGP"]
    return {f"{title}: seconds": times["IRCM"], f"{title}: time over CrowdGP": ratio}


def _consensus(filled: np.ndarray) -> Consensus:
    return reweighted_consensus(filled, 2, np.random.default_rng(0), ConsensusSettings())
