"""CrowdGP's kernel, as blocks of features: smooth, linear, additive and trees."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from crowdgp.classifier import views
from crowdgp.classifier.evidence import Sizes
from crowdgp.classifier.trees import Trees
from crowdgp.compute.inputs import Inputs, column_moments, distances_in, squared_distances
from crowdgp.compute.linalg import inverse_root, triangular_product
from crowdgp.compute.rows import Matrix, Rows, chunks

MAX_LINEAR = 2048  # beyond this, or if the view lacks columns, `WideRidge` is the linear part
MAX_ADDITIVE = 512
MAX_DEGREE = 16
SELECTION_ROWS = 800
LENGTH_SCALES = (0.25, 0.5, 1.0, 2.0)  # in root mean square distances between items
NOISE_RATIOS = (0.2, 3.0)
SCALING_ROWS = 2000
COMMON_SCALE_LEAD = 5.0  # nats; with less, standardising is the safer choice
JITTER = 1e-6  # of about the largest eigenvalue, so that whitening does not blow up rounding


@dataclass(frozen=True)
class Basis:
    """Features x items, in the order of `sizes`. Any part but the constant may be empty."""

    view: views.View
    inducing: np.ndarray  # columns x inducing points
    length_scale: float
    n_linear: int  # the first columns of the view
    knots: np.ndarray  # columns x quantiles
    degree: int
    trees: Trees

    @classmethod
    def learn(cls, sample: Matrix, targets: np.ndarray, n_points: int, varying: np.ndarray) -> Self:
        """All but the trees, from a random sample and its items x classes targets.

        The view and the length-scale are those that best predict the first rows, each left out.
        A view holds only columns that are marked as `varying`.
        """
        filled = views.filled_columns(sample)
        columns = filled[varying[filled]] if varying[filled].any() else filled
        candidates = views.candidate_views(sample, columns)
        first = slice(SELECTION_ROWS)
        viewed = (view(sample[first]).T for view in candidates)
        errors = [_left_out_errors(squared_distances(x, x), targets[first]) for x in viewed]
        best_view, best_scale = np.unravel_index(np.argmin(errors), np.shape(errors))
        view, length_scale = candidates[best_view], LENGTH_SCALES[best_scale]
        width = len(view.columns)
        degree = min(MAX_DEGREE, MAX_ADDITIVE // width) if width <= views.FEW_COLUMNS else 0
        levels = (1 - np.cos(np.linspace(0, np.pi, 33))) / 2
        knots = np.quantile(view(sample), levels, axis=1).T if degree else np.empty((0, 33))
        inducing = view(sample[:n_points])
        n_linear = width if len(filled) == sample.shape[1] <= MAX_LINEAR else 0
        return cls(view, inducing, length_scale, n_linear, knots, degree, Trees.none())

    @property
    def sizes(self) -> Sizes:
        """Degrees 1, 2, 3-4, 5-8 and 9-16 share variances, since one each would fit noise."""
        octaves = np.ceil(np.log2(np.arange(self.degree) + 1)).astype(int)
        return {
            "smooth": [self.inducing.shape[1]],
            "linear": [self.n_linear],
            "additive": (len(self.knots) * np.bincount(octaves)).tolist(),
            "trees": [len(self.trees.paths)],
            "constant": [1],
        }

    def __len__(self) -> int:
        return sum(map(sum, self.sizes.values()))

    @cached_property
    def whitener(self) -> np.ndarray:
        """Nyström's map from kernel values to features: the inverse of a lower Cholesky factor."""
        inducing = self.inducing.astype(np.float64)
        kernel = np.empty((inducing.shape[1],) * 2)
        if not kernel.size:
            return kernel
        _fill_kernel(kernel, inducing, inducing, self.length_scale)
        kernel[np.diag_indices_from(kernel)] += JITTER * kernel.sum() / len(kernel)
        return inverse_root(kernel).T.astype(np.float32)

    def without(self, *parts: str) -> "Basis":
        return replace(
            self,
            inducing=self.inducing[:, :0] if "smooth" in parts else self.inducing,
            n_linear=0 if "linear" in parts else self.n_linear,
            degree=0 if "additive" in parts else self.degree,
            trees=Trees.none() if "trees" in parts else self.trees,
        )

    def raw(self, X: Matrix) -> np.ndarray:
        """The features, with the smooth part not yet whitened."""
        values, size = self.view(X), self.inducing.shape[1]
        raw = np.empty((len(self), values.shape[1]), dtype=np.float32)
        if size:
            _fill_kernel(raw[:size], self.inducing, values, self.length_scale)
        nodes = self.trees(views.dense_columns(X, self.trees.columns))
        np.concatenate([values[: self.n_linear], *self._additive(values), nodes], out=raw[size:-1])
        raw[-1] = 1
        return raw

    def whiten(self, raw: np.ndarray) -> np.ndarray:
        """In place."""
        for band, product in triangular_product(self.whitener.T, raw):
            raw[band] = product
        return raw

    def for_raw(self, weights: np.ndarray) -> np.ndarray:
        """The weights that give the same function from `raw`, which saves whitening each row."""
        size, raw = len(self.whitener), weights.astype(np.float32)
        raw[:size] = self.whitener.T @ raw[:size]
        return raw

    def _additive(self, values: np.ndarray) -> list[np.ndarray]:
        """Chebyshev polynomials of each column's rank, which resolve its tails finely."""
        if not self.degree:
            return []
        levels = -np.cos(np.linspace(0, np.pi, self.knots.shape[1]))
        pairs = zip(values, self.knots, strict=True)
        ranks = np.array([np.interp(row, knots, levels) for row, knots in pairs], np.float32)
        scale = np.float32(len(ranks) ** -0.5)
        terms = [np.full_like(ranks, scale), scale * ranks]
        while len(terms) <= self.degree:
            terms.append(2 * ranks * terms[-1] - terms[-2])
        return terms[1:]


def choose_inputs(
    rows: Rows, voted: np.ndarray, shares: np.ndarray, standardise: object, scale: float | None
) -> Inputs:
    """The scaling of the papers' Gaussian processes, from the shuffled `voted` rows and all the
    rows' `shares` of the votes. "auto" chooses it as `Basis` does a view, by the left-out errors.

    Standardised columns all get their mean variance, which leaves ω in the units of X.
    """
    sample, first = rows.take(voted[:SCALING_ROWS]), voted[:SELECTION_ROWS]
    inputs, variance = Inputs.of(sample, scale), column_moments(sample)[1]
    own = variance > 1e-24 * inputs.centre**2
    ratios = np.sqrt(np.where(own, variance * own.sum() / (variance.sum() or 1), 1))
    if standardise == "auto" and (standardise := ratios.max() ** 2 > 2 * ratios.min() ** 2):
        X, rms = sample[: len(first)], Inputs.of(sample).scale
        errors = (_left_out_errors(distances_in(rms * u, X, X), shares[first]) for u in (1, ratios))
        common, standard = map(min, errors)
        standardise = standard <= common * np.exp(2 * COMMON_SCALE_LEAD / len(first))
    varying = views.varying_columns(rows, np.bincount(voted, minlength=rows.n_rows) > 0, sample)
    return replace(inputs, divisors=np.where(varying, ratios if standardise else 1, np.inf))


def matern(distance: np.ndarray, length_scale: float) -> np.ndarray:
    """The Matérn 3/2 kernel. Rougher than the SE, it forgives a length-scale that is off."""
    scaled = distance * (-(3**0.5) / length_scale)
    kernel = np.exp(scaled)
    kernel *= np.subtract(1, scaled, out=scaled)
    return kernel


def _fill_kernel(out: np.ndarray, left: np.ndarray, right: np.ndarray, length_scale: float) -> None:
    for band in chunks(len(out), 256):  # bands keep the temporary arrays small
        out[band] = matern(np.sqrt(squared_distances(left.T[band], right.T)), length_scale)


def _left_out_errors(squares: np.ndarray, targets: np.ndarray) -> list[float]:
    """For each length-scale, an exact GP's least leave-one-out error, from squared distances.

    Item i's residual is [K⁻¹t]ᵢ / [K⁻¹]ᵢᵢ (Rasmussen and Williams, eq. 5.12).
    """
    apart, centred = np.sqrt(squares, dtype=np.float32), np.float32(targets - targets.mean(axis=0))
    least, noisy = [], np.empty_like(apart)
    for length_scale in LENGTH_SCALES:
        kernel, errors = matern(apart, length_scale), []
        spread = max(1 - kernel.mean(), 0.05)
        for ratio in NOISE_RATIOS:
            noisy[:] = kernel
            noisy[np.diag_indices_from(noisy)] += ratio * spread
            root = lapack.strtri(lapack.spotrf(noisy.T, overwrite_a=True)[0], overwrite_c=True)[0]
            residuals = root @ (root.T @ centred) / np.einsum("ij,ij->i", root, root)[:, None]
            errors.append((residuals**2).sum(dtype=np.float64))
        least.append(min(errors))
    return least
