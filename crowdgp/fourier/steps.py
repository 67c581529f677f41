"""What one block of rows adds to eqs. (16) to (19). The features lack eq. (5)'s factor."""

from typing import Any

import numpy as np

from crowdgp.compute.linalg import squared_lengths
from crowdgp.compute.rows import padded
from crowdgp.compute.sums import Sums
from crowdgp.fourier.features import FourierMap, Scratch, phase_gradient, waves


def single(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)


def statistics(
    fourier: FourierMap, X: Any, kept: dict | None, sites: np.ndarray
) -> tuple[Sums, None]:
    """2ΦᵀΛΦ, as one symmetric product, and Φᵀv.

    At a long length-scale every cosine is nearly 1, and float32 sums of their products would lose
    the differences that the fit lives on. So they are summed about a centre, put back in float64.
    """
    half = len(fourier.frequencies)
    gram, linear = np.zeros((2 * half, 2 * half)), np.zeros((2, 2 * half))
    weight = single(np.sqrt(2 * sites[:, 1]))
    targets = np.stack([single(sites[:, 0] / weight), weight])
    scratch, square = Scratch(), np.empty_like(gram, dtype=np.float32)
    for rows, _, features in fourier.by_chunk(X, kept):
        if rows.start == 0:
            centre = features[:half, :64].mean(axis=1, keepdims=True)
        weighted = scratch(*features[:-1].shape)
        np.subtract(features[:half], centre, out=weighted[:half])
        weighted[:half] *= weight[rows]
        np.multiply(features[half:-1], weight[rows], out=weighted[half:])
        gram += np.matmul(weighted, weighted.T, out=square)
        linear += [weighted.dot(target) for target in targets[:, rows]]  # @ would hold the GIL
    shift, (total_v, total_weight) = centre.astype(np.float64), targets @ weight.astype(np.float64)
    linear[:, :half] += np.outer([total_v, total_weight / 2], shift)
    cross = shift * linear[1]
    gram[:half] += cross
    gram[:, :half] += cross.T
    return (gram, linear[0]), None


def gradient_and_moments(
    weights: np.ndarray, fourier: FourierMap, X: Any, kept: dict | None, sites: np.ndarray
) -> tuple[Sums, np.ndarray]:
    """In Φ the gradient is -2Λ(ΦΣ + rμᵀ), with r = Φμ - v/2λ.

    `weights` is [Σ, μ], or [B, μ] for a narrow B with BBᵀ in place of Σ.
    """
    total = np.zeros(fourier.frequencies.shape)
    moments, scratch = np.empty((X.shape[0], 2)), Scratch()
    mean_weights, narrow = weights[:, -1].copy(), weights.shape[1] <= len(weights)
    target, weight = single(sites[:, 0] / (2 * sites[:, 1])), single(-2 * sites[:, 1])
    for rows, chunk, features in fourier.by_chunk(X, kept):
        mean = mean_weights @ features[:-1]
        right = weights.T @ features[:-1] if narrow else features
        right[-1] = residual = mean - target[rows]
        product = np.matmul(weights, right, out=scratch(len(weights), len(mean)))
        if narrow:
            variance = np.einsum("ij,ij->j", right[:-1], right[:-1])
        else:
            variance = np.einsum("ij,ij->j", product, features[:-1]) - residual * mean
        moments[rows, 0], moments[rows, 1] = mean, np.maximum(variance, 0)
        total += chunk.pull_back(phase_gradient(product, features), weight[rows])
    return (total,), moments


def times(
    weights: np.ndarray, fourier: FourierMap, X: Any, kept: dict | None
) -> tuple[Sums, np.ndarray]:
    parts = [weights @ features[:-1] for _, _, features in fourier.by_chunk(X, kept)]
    return (), np.concatenate(parts, dtype=np.float64)


def transposed_times(
    fourier: FourierMap, X: Any, kept: dict | None, values: np.ndarray
) -> tuple[Sums, None]:
    parts = [part[:-1].dot(single(values[rows])) for rows, _, part in fourier.by_chunk(X, kept)]
    return (np.sum(parts, axis=0, dtype=np.float64),), None


def chunk_moments(fourier: FourierMap, mean: np.ndarray, root: np.ndarray, X: Any) -> np.ndarray:
    features = waves(fourier.inputs(padded(X)).project(fourier.frequencies))
    return np.column_stack([mean @ features, squared_lengths(root, features)])[: X.shape[0]]
