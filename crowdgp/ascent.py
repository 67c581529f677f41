"""Quasi-Newton directions for an objective that other updates move between steps.

SciPy's L-BFGS would start afresh at each iteration of Algorithm 1; this one keeps what it has
learnt of the curvature, so that one step for each iteration is enough.
"""

from collections import deque

import numpy as np


class QuasiNewton:
    """Limited-memory BFGS, for ascent.

    Directions not yet explored are given an inverse curvature of at least `least_scale`. The
    default suits log γ and log ω, whose optimum lies along a long, flat ridge.
    """

    def __init__(self, least_scale: float = 0.5, longest_step: float = 2.0) -> None:
        self._pairs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=15)
        self._least_scale, self._longest_step, self._first_step = least_scale, longest_step, 0.3

    def observe(self, step: np.ndarray, gradient_fall: np.ndarray) -> None:
        if step @ gradient_fall > 1e-6 * np.linalg.norm(step) * np.linalg.norm(gradient_fall):
            self._pairs.append((step, gradient_fall))
        elif step.any():  # no curvature in sight: be bolder
            self._pairs.clear()
            self._first_step = min(2 * np.abs(step).max(), self._longest_step)

    def forget(self) -> None:
        self._pairs.clear()
        self._first_step /= 4

    def direction(self, gradient: np.ndarray, room: tuple[float, float]) -> np.ndarray:
        """The next step, whose first coordinate stays within `room`."""
        if not self._pairs:
            free = gradient.copy()
            free[0] *= room[int(gradient[0] > 0)] != 0
            step = free * (self._first_step / max(np.abs(free).max(), 1e-12))
        else:
            step = self._inverse_curvature(gradient)
            first = self._inverse_curvature(np.eye(1, len(step))[0])
            step += first / first[0] * (np.clip(step[0], *room) - step[0])
            step /= max(1.0, np.abs(step).max() / self._longest_step)
        step[0] = np.clip(step[0], *room)
        return step

    def _inverse_curvature(self, gradient: np.ndarray) -> np.ndarray:
        """The two-loop recursion (Nocedal and Wright, Algorithm 7.4)."""
        result, shares = gradient.copy(), []
        for step, fall in reversed(self._pairs):
            shares.append(step @ result / (step @ fall))
            result -= shares[-1] * fall
        step, fall = self._pairs[-1]
        result *= max(step @ fall / (fall @ fall), self._least_scale)
        for (step, fall), share in zip(self._pairs, reversed(shares), strict=True):
            result += (share - fall @ result / (step @ fall)) * step
        return result
