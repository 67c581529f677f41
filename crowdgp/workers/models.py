"""Models of the workers: the interface that the fitting loops use, and two general ones."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.votes.annotations import Annotations
from crowdgp.workers.confusions import (
    annotator_table,
    bayesian_annotator_table,
    confusion_counts,
    dirichlet_kl,
    expected_log,
    log_evidence,
    normalised,
)


class WorkerModel(Protocol):
    """How votes arise from true classes. `votes` is `Annotations.matrix`."""

    confusions: np.ndarray  # [worker, true class, given label]

    def update(self, votes: sparse.csr_array, probas: np.ndarray) -> None:
        """The M-step: refit the workers to these items x classes beliefs."""

    def log_evidence(self, votes: sparse.csr_array) -> np.ndarray:
        """Items x classes: log p(an item's votes | its class), or the expectation of that."""

    def log_prior(self) -> float:
        """The parameters' own term in the objective: their log prior, or minus their KL."""

    def table(self, y: Annotations, shares: np.ndarray) -> pd.DataFrame:
        """A row for each worker. `shares` weighs the classes in the accuracy."""


class ConfusionModel(ABC):
    """A `WorkerModel` in which a vote depends only on its worker and the true class.

    It needs nothing but `confusion_counts`, which blocks of rows can add up and pass to `fit`.
    """

    confusions: np.ndarray
    log_confusions: np.ndarray

    @abstractmethod
    def fit(self, counts: np.ndarray) -> None:
        """Set `confusions` and `log_confusions`."""

    @abstractmethod
    def log_prior(self) -> float: ...

    def update(self, votes: sparse.csr_array, probas: np.ndarray) -> None:
        self.fit(confusion_counts(votes, probas))

    def log_evidence(self, votes: sparse.csr_array) -> np.ndarray:
        return log_evidence(votes, self.log_confusions)

    def table(self, y: Annotations, shares: np.ndarray) -> pd.DataFrame:
        return annotator_table(y, self.confusions, shares)


class SmoothedWorkers(ConfusionModel):
    """Point estimates, π_wkl ∝ n_wkl + smoothing, so that nobody is taken to be infallible."""

    def __init__(self, smoothing: float) -> None:
        self.smoothing = smoothing

    def fit(self, counts: np.ndarray) -> None:
        self.confusions = normalised(self.smoothing + counts)
        self.log_confusions = np.log(self.confusions)

    def log_prior(self) -> float:
        return self.smoothing * self.log_confusions.sum()


class DirichletWorkers(ConfusionModel):
    """Variational posteriors, q(π_wk) = Dirichlet(prior_wk + n_wk). With two classes these are
    the Betas of specificity and sensitivity in the Fourier-features paper, eqs. (12) and (13)."""

    def __init__(self, prior: np.ndarray) -> None:
        self.prior = prior

    def update(self, votes: sparse.csr_array, probas: np.ndarray) -> None:
        self.fit(confusion_counts(votes, probas, n_labels=self.prior.shape[-1]))

    def fit(self, counts: np.ndarray) -> None:
        self.posterior = self.prior + counts
        self.confusions = normalised(self.posterior)
        self.log_confusions = expected_log(self.posterior)

    def log_prior(self) -> float:
        return -dirichlet_kl(self.posterior, self.prior, self.log_confusions)

    def table(self, y: Annotations, shares: np.ndarray) -> pd.DataFrame:
        return bayesian_annotator_table(y, self.posterior, shares)
