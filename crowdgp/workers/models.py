"""Models of the workers: the interface that the fitting loops use, and two general ones."""

from abc import abstractmethod
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.votes import Annotations
from crowdgp.workers import confusions


class WorkerModel(Protocol):
    """How votes arise from true classes. `votes` is `Annotations.matrix`.

    Where a vote depends only on its worker and the class, a subclass writes just `fit` and
    `log_prior`, and its counts can be added up over blocks of rows. Where it depends on the item
    too, the subclass also overrides `update` and `log_evidence`.
    """

    confusions: np.ndarray  # [worker, true class, given label]
    log_confusions: np.ndarray  # their logs, or the expectations of those
    n_labels: int = 0  # where they are not the classes

    @abstractmethod
    def fit(self, counts: np.ndarray) -> None:
        """Set both tables from `confusion_counts`."""

    @abstractmethod
    def log_prior(self) -> float:
        """The parameters' own term in the objective: their log prior, or minus their KL."""

    def update(self, votes: sparse.csr_array, probas: np.ndarray) -> None:
        """The M-step: refit the workers to these items x classes beliefs."""
        self.fit(confusions.confusion_counts(votes, probas, self.n_labels))

    def log_evidence(self, votes: sparse.csr_array) -> np.ndarray:
        """Items x classes: log p(an item's votes | its class), or the expectation of that."""
        return confusions.log_evidence(votes, self.log_confusions)

    def table(self, y: Annotations, shares: np.ndarray) -> pd.DataFrame:
        """A row for each worker. `shares` weighs the classes in the accuracy."""
        return confusions.annotator_table(y, self.confusions, shares)


class SmoothedWorkers(WorkerModel):
    """Point estimates, π_wkl ∝ n_wkl + smoothing, so that nobody is taken to be infallible."""

    def __init__(self, smoothing: float = 0.5) -> None:
        self.smoothing = smoothing

    def fit(self, counts: np.ndarray) -> None:
        self.confusions = confusions.normalised(self.smoothing + counts)
        self.log_confusions = np.log(self.confusions)

    def log_prior(self) -> float:
        return self.smoothing * self.log_confusions.sum()


class DirichletWorkers(WorkerModel):
    """Variational posteriors, q(π_wk) = Dirichlet(prior_wk + n_wk). With two classes these are
    the Betas of specificity and sensitivity in the Fourier-features paper, eqs. (12) and (13)."""

    def __init__(self, prior: np.ndarray) -> None:
        self.prior, self.n_labels = prior, prior.shape[-1]

    def fit(self, counts: np.ndarray) -> None:
        self.posterior = self.prior + counts
        self.confusions = confusions.normalised(self.posterior)
        self.log_confusions = confusions.expected_log(self.posterior)

    def log_prior(self) -> float:
        return -confusions.dirichlet_kl(self.posterior, self.prior, self.log_confusions)

    def table(self, y: Annotations, shares: np.ndarray) -> pd.DataFrame:
        """With 95% credible intervals. A row's right answers have Var = p(1 - p) / (total + 1)."""
        table = super().table(y, shares)
        recalls = np.einsum("wkk->wk", self.confusions)
        variances = recalls * (1 - recalls) / (self.posterior.sum(axis=2) + 1)
        confusions.add_interval(table, "accuracy", (variances * shares**2).sum(axis=1))
        if len(y.classes) == 2:
            confusions.add_interval(table, "sensitivity", variances[:, 1])
            confusions.add_interval(table, "specificity", variances[:, 0])
        return table
