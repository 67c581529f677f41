"""The EM loop of Dawid-Skene, MACE, EBCC, Raykar and Yan, which differ only in two parts:
a model of the workers, and a model of the classes before any vote is seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crowdgp.base import CrowdEstimator
from crowdgp.compute.rows import Matrix
from crowdgp.compute.softmax import row_max
from crowdgp.votes import Annotations
from crowdgp.workers.models import WorkerModel

# The classes' M-step. From beliefs to log p(class), shared or by item, and its own log prior.
ClassModel = Callable[[np.ndarray], tuple[np.ndarray, float]]


@dataclass(frozen=True)
class EMResult:
    probas: np.ndarray
    workers: WorkerModel
    objectives: list[float]
    converged: bool


class BaseEM(CrowdEstimator):
    """Adds `objective_history_`, `n_iter_` and `converged_` to the results."""

    max_iter: int
    tol: float

    def _run_em(
        self, votes: Matrix, probas: np.ndarray, workers: WorkerModel, classes: ClassModel, n: int
    ) -> EMResult:
        """From `probas`, until an iteration gains less than `tol` nats for each of `n` items."""
        slack = self.tol * n
        objectives = list[float]()
        converged = False
        while not converged and len(objectives) < self.max_iter:
            workers.update(votes, probas)
            log_classes, log_prior = classes(probas)
            probas, log_likelihood = e_step(log_classes + workers.log_evidence(votes))
            objectives.append(log_likelihood + log_prior + workers.log_prior())
            converged = len(objectives) > 1 and abs(objectives[-1] - objectives[-2]) < slack
        return EMResult(probas, workers, objectives, bool(converged))

    def _store_em(self, y: Annotations, result: EMResult) -> None:
        table = result.workers.table(y, result.probas.mean(axis=0))
        self._store_results(y, result.probas, result.workers.confusions, table)
        self.objective_history_ = np.array(result.objectives)
        self._record_convergence(result.converged, len(result.objectives))


def e_step(log_joint: np.ndarray) -> tuple[np.ndarray, float]:
    """p(z_i = k | votes) ∝ exp(log_joint_ik), and the log likelihood Σ_i log Σ_k of the same."""
    peak = row_max(log_joint)
    joint = np.exp((log_joint - peak).clip(-690))  # never zero, so that its log can be taken
    total = joint @ np.ones((joint.shape[1], 1))
    return joint / total, float((peak + np.log(total)).sum())
