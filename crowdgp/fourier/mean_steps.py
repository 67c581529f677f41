"""Cheap quasi-Newton steps on μ alone, which need no Gram matrix.

The link's bound and the hidden labels both overstate the curvature in μ, so eq. (16) by itself
takes many iterations to move μ far.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from crowdgp.fourier.ascent import Curvature
from crowdgp.fourier.equations import log_determinant, site_fit
from crowdgp.fourier.inference import HiddenLabels, Latent, Solution
from crowdgp.fourier.links import Softmax

MEAN_STEPS = 8


def fit_mean(latent: Latent, labels: HiddenLabels, tol: float, start: Solution) -> Solution:
    """Climb from the start's μ, and update the labels at each step. Its Σ need only be a guess."""
    rows, theta, posterior = labels.rows, start.theta, start.posterior
    root = posterior.root
    features = latent.features(theta)
    precision = np.exp(-theta[0])
    curvature = Curvature(least_scale=1.0)
    gradient = step = np.zeros(posterior.mean.size)
    labels.counts = start.counts
    best = replace(start, value=-np.inf)  # here, the terms of the bound that change with μ
    for _ in range(MEAN_STEPS):
        moved = posterior.mean + root @ step.reshape(posterior.mean.shape)
        moments = rows.apply(partial(features.means, moved), rows.X)
        sites, share = labels.update(moments)
        (fit,), slopes = rows.sweep(site_fit, sites, moments)
        value = share + fit - precision * np.vdot(moved, moved) / 2
        if value < best.value:
            step = step / 4
            labels.counts = best.counts
            continue
        posterior = replace(posterior, mean=moved)
        best = Solution(theta, posterior, sites, moments, labels.counts, start.share, value)
        (pull,) = rows.add_up(features.transposed_times, rows.X, slopes)
        before = gradient
        gradient = (root.T @ (pull - precision * moved)).ravel()
        curvature.observe(step, before, gradient)
        step = curvature.newton_step(gradient)
        if gradient @ step / 2 < tol * labels.n_voted:
            break
    complexity = posterior.mean.shape[1] * log_determinant(root, posterior.variance) / 2
    return replace(best, value=best.value - complexity + latent.log_prior(theta) - start.share)


def refinement(latent: Latent, labels: HiddenLabels, tol: float) -> Callable | None:
    """The softmax's bound holds f so stiffly that a good step in θ looks bad until μ has followed
    it. That bound is linear in Var[f], so `fit_mean` raises it exactly without knowing Var[f]."""
    return partial(fit_mean, latent, labels, tol) if isinstance(labels.link, Softmax) else None
