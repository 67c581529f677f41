"""The estimator side of the Fourier-features paper's model, whatever its latent function."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from crowdgp.base import CrowdEstimator
from crowdgp.compute.rows import open_rows
from crowdgp.fourier.inference import Crowd, KnownLabels, Latent, Solution, Start, maximise_bound
from crowdgp.fourier.latent import predictive
from crowdgp.votes.annotations import Annotations
from crowdgp.workers.confusions import bayesian_annotator_table, beta_priors, normalised


class VariationalCrowdGP(CrowdEstimator):
    """Adds `variance_` (γ), `bound_history_`, `n_iter_` and `converged_` to the results."""

    _binary_only = True

    length_scale: float | None
    sensitivity_prior: Any = (1, 1)
    specificity_prior: Any = (1, 1)
    max_iter: int
    tol: float
    progress: bool

    def predict_proba(self, X: Any) -> np.ndarray:
        """The predictive distribution of eq. (19)."""
        return self._predictive(self._check_new_items(X))

    def _predictive(self, X: Any) -> np.ndarray:
        with open_rows(X) as rows:
            return predictive(rows.collect(self.posterior_.moments(rows)))

    def _check_fit_inputs(self, X: Any, y: Any) -> tuple[Any, Annotations]:
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        if self.length_scale is not None and not self.length_scale > 0:
            raise ValueError(f"length_scale must be positive, not {self.length_scale}.")
        return super()._check_fit_inputs(X, y)

    def _prior(self, y: Annotations) -> np.ndarray:
        """Eq. (4), as Dirichlet rows [worker, true class, given label]."""
        specificity = beta_priors(self.specificity_prior, y.workers, "specificity_prior")
        sensitivity = beta_priors(self.sensitivity_prior, y.workers, "sensitivity_prior")
        return np.stack([specificity, sensitivity[:, ::-1]], axis=1)

    def _maximise(self, latent: Latent, crowd: Crowd | KnownLabels, start: Start) -> Solution:
        return maximise_bound(
            latent, crowd, start, max_iter=self.max_iter, tol=self.tol, progress=self.progress
        )

    def _store_solution(
        self, X: Any, y: Annotations, solution: Solution, v: np.ndarray, dirichlet: np.ndarray
    ) -> None:
        self.posterior_, self.variance_ = solution.posterior, solution.posterior.variance
        probas = (0.5 + np.column_stack([-v, v])).clip(1e-15, 1 - 1e-15)
        if (unvoted := ~y.is_voted()).any():
            probas[unvoted] = self._predictive(X)[unvoted]
        table = bayesian_annotator_table(y, dirichlet, probas.mean(axis=0))
        self._store_results(y, probas, normalised(dirichlet), table)
        self.bound_history_ = np.array(solution.bounds)
        self._record_convergence(solution.converged, len(solution.bounds))
