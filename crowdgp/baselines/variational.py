"""VGPCR (Ruiz et al., 2019) and GP-MV: Algorithm 1 with an exact Gaussian process."""

from typing import Any, Self

from crowdgp.baselines.exact import ExactKernel
from crowdgp.compute.rows import Rows
from crowdgp.fourier.inference import Crowd, KnownLabels, Start, constant_moments
from crowdgp.fourier.variational import VariationalCrowdGP
from crowdgp.workers.confusions import confusion_counts, vote_shares


class VGPCR(VariationalCrowdGP):
    """The model that `RFFGPCR` approximates, with its parameters. Time is cubic in the items."""

    def __init__(
        self,
        *,
        length_scale: float | None = None,
        sensitivity_prior: Any = (1, 1),
        specificity_prior: Any = (1, 1),
        max_iter: int = 300,
        tol: float = 1e-4,
        progress: bool = True,
    ) -> None:
        self.length_scale = length_scale
        self.sensitivity_prior = sensitivity_prior
        self.specificity_prior = specificity_prior
        self.max_iter = max_iter
        self.tol = tol
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_fit_inputs(X, y)
        latent, rows = ExactKernel(X, self.length_scale), Rows(X)
        crowd = Crowd(rows, y, self._prior(y))
        solution = self._maximise(latent, crowd, Start(latent.start(), crowd.flat_moments()))
        self._store_solution(X, y, solution, rows.collect(solution.sites)[:, 0], solution.dirichlet)
        self.length_scale_ = solution.posterior.length_scale
        return self


class GPMV(VariationalCrowdGP):
    """VGPCR's classifier, trained on majority votes. A tie counts half for each class."""

    def __init__(
        self,
        *,
        length_scale: float | None = None,
        max_iter: int = 300,
        tol: float = 1e-4,
        progress: bool = True,
    ) -> None:
        self.length_scale = length_scale
        self.max_iter = max_iter
        self.tol = tol
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_fit_inputs(X, y)
        shares, voted = vote_shares(y).round(9), y.is_voted()
        winners = 0.5 + (shares > 0.5) / 2 - (shares < 0.5) / 2
        latent, rows = ExactKernel(X[voted], self.length_scale), Rows(X[voted])
        start = Start(latent.start(), constant_moments(rows, 0.0))
        solution = self._maximise(latent, KnownLabels(rows, winners[voted, 1]), start)
        dirichlet = self._prior(y) + confusion_counts(y.matrix, winners)
        self._store_solution(X, y, solution, winners[:, 1] - 0.5, dirichlet)
        self.length_scale_ = solution.posterior.length_scale
        return self
