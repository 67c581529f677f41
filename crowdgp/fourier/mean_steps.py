"""Quasi-Newton steps on μ alone, each a tenth of an iteration's cost.

Eq. (14) and the hidden labels both overstate the bound's curvature, so eq. (16) would take several
iterations to move a subsample's μ to where all the items want it.
"""

import numpy as np

from crowdgp.compute.rows import Blocks
from crowdgp.compute.sums import Sums
from crowdgp.fourier.ascent import QuasiNewton
from crowdgp.fourier.inference import Crowd
from crowdgp.fourier.latent import RandomFrequencies

MOST_STEPS = 8


def settle_mean(
    latent: RandomFrequencies,
    crowd: Crowd,
    theta: np.ndarray,
    mean: np.ndarray,
    root: np.ndarray,
    tol: float,
) -> Blocks:
    """The latent moments at a μ no worse than `mean`. `root @ root.T` is a guess at Σ."""
    rows, search, precision = crowd.rows, QuasiNewton(least_scale=1.0), np.exp(-theta[0])
    gradient = step = np.zeros_like(mean)
    best, dirichlet = -np.inf, crowd.dirichlet
    for _ in range(MOST_STEPS):
        moved = mean + root @ step
        trial = rows.apply(_without_variance, latent.times(rows, theta, moved))
        sites, share = crowd.update(trial)
        (fit,), residuals = rows.sweep(_fit, sites, trial)
        value = share + fit - precision * (moved @ moved) / 2
        if value < best:
            step, crowd.dirichlet = step / 4, dirichlet
            continue
        mean, moments, best, dirichlet, before = moved, trial, value, crowd.dirichlet, gradient
        gradient = root.T @ (latent.transposed_times(rows, theta, residuals) - precision * mean)
        search.observe(step, before, gradient)
        step = search.newton_step(gradient)
        if gradient @ step / 2 < tol * crowd.n_voted:
            break
    return moments


def _without_variance(mean: np.ndarray) -> np.ndarray:
    return np.column_stack([mean, np.zeros_like(mean)])


def _fit(sites: np.ndarray, moments: np.ndarray) -> tuple[Sums, np.ndarray]:
    """The terms of eq. (14) that depend on the latent means, and their slope."""
    (v, curvature), mean = sites.T, moments[:, 0]
    return ((v * mean - curvature * mean**2).sum(),), v - 2 * curvature * mean
