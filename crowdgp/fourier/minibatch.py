"""A warm start for VFF on many items: mini-batch steps that find frequencies worth having.

Exact steps on eq. (17) move all the frequencies at once, each undoing the others' fit, and
spend most of their passes on a plateau. Here a few at a time climb the periodogram of what the
earlier ones left unexplained. It only sets Ω⁰ of Algorithm 1.
"""

from typing import Any

import numpy as np

from crowdgp.compute.inputs import Chunk, Inputs
from crowdgp.compute.rows import chunks
from crowdgp.fourier.features import phase_gradient, waves

BATCH_ROWS = 2000
GROUP_SIZE = 4
STEPS = 200
RATE = 0.4


def pursue_frequencies(inputs: Inputs, draws: np.ndarray, X: Any, v: np.ndarray) -> np.ndarray:
    """Move the first half of the draws; the rest stay random. X must be in random order."""
    frequencies = draws.astype(np.float32)
    residual = (v - v.mean()).astype(np.float32)
    batches = [(inputs(X[rows]), residual[rows]) for rows in chunks(len(v), BATCH_ROWS)]
    for group in chunks(len(draws) // 2, GROUP_SIZE):
        _climb(frequencies[group], batches)
        features = np.hstack([waves(chunk.project(frequencies[group])) for chunk, _ in batches])
        gram = features @ features.T + 1e-4 * len(v) * np.eye(len(features))
        residual -= np.linalg.solve(gram, features @ residual).astype(np.float32) @ features
    return frequencies.astype(np.float64)


def _climb(frequencies: np.ndarray, batches: list[tuple[Chunk, np.ndarray]]) -> None:
    """Adam, in place, on each frequency's squared correlation with the residual."""
    momentum, square = np.zeros_like(frequencies), np.zeros_like(frequencies)
    correlation = np.zeros(2 * len(frequencies), dtype=np.float32)
    for step in range(1, STEPS + 1):
        chunk, residual = batches[step % len(batches)]
        features = waves(chunk.project(frequencies))
        correlation += 0.2 * (features @ residual - correlation)
        in_features = np.repeat(correlation[:, None], len(residual), axis=1)
        gradient = chunk.pull_back(phase_gradient(in_features, features), residual)
        momentum += 0.1 * (gradient - momentum)
        square += 0.01 * (gradient**2 - square)
        rate = RATE * min(1, 2 - 2 * step / STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        frequencies += rate * momentum / (np.sqrt(square) + 1e-8)
