"""Each worker's straight line, bias + slope x, as a Gaussian posterior."""

from typing import Any, NamedTuple

import numpy as np


class Lines(NamedTuple):
    bias: np.ndarray
    slope: np.ndarray
    bias_variance: np.ndarray
    slope_variance: np.ndarray
    covariance: np.ndarray

    @classmethod
    def solve(cls, *sums: np.ndarray) -> "Lines":
        """From the normal equations: the weighted sums of 1, x, x², y and xy, with the priors'."""
        ones, cross, squares, on_bias, on_slope = sums
        inverse = np.array([squares, ones, -cross]) / (ones * squares - cross**2)
        bias = inverse[0] * on_bias + inverse[2] * on_slope
        return cls(bias, inverse[2] * on_bias + inverse[1] * on_slope, *inverse)

    def take(self, workers: np.ndarray) -> "Lines":
        """The line of each answer's worker, in single precision for speed."""
        return Lines(*np.array(self, np.float32).take(workers, axis=1))

    def variance_at(self, x: np.ndarray) -> np.ndarray:
        return self.bias_variance + x * (2 * self.covariance + x * self.slope_variance)

    def next_spreads(self, spreads: np.ndarray, guesses: Any, counts: Any = 1) -> np.ndarray:
        """The variances of the biases and of the slopes among the workers, after a step of Fisher's
        scoring on the evidence. Each worker `counts` for so much, and a made-up one suggests the
        `guesses`. Neither variance falls below a twenty-fifth of its guess."""
        means, variances = np.reshape(self[:4], (2, 2, -1)) / spreads[:, None]
        weights = (1 - variances) / spreads[:, None]
        gradient = (counts * (means**2 - weights)).sum(axis=1)
        made_up = (spreads + guesses) ** -2
        information = (counts * weights**2).sum(axis=1) + made_up
        step = (gradient + made_up * (guesses - spreads)) / information
        return np.maximum(spreads + step, np.divide(guesses, 25))
