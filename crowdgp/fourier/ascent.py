"""Quasi-Newton directions for an objective that other updates move between steps.

SciPy's L-BFGS would start afresh at each iteration of Algorithm 1; this one keeps what it has
learnt of the curvature, so that one step for each iteration is enough.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

# Beyond this, the rounding in a float32 Gram matrix would outweigh the prior's 1/γ.
LOG_VARIANCE_RANGE = (np.log(1e-4), np.log(1e4))
ROUNDING = 1e-6  # a fall this small is no reason to distrust the gradient


class QuasiNewton:
    """Limited-memory BFGS, for ascent.

    Directions not yet explored are given an inverse curvature of at least `least_scale`. The
    default suits log γ and log ω, whose optimum lies along a long, flat ridge.
    """

    def __init__(self, least_scale: float = 0.5, longest_step: float = 2.0) -> None:
        self._pairs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=15)
        self._least_scale, self._longest_step, self._first_step = least_scale, longest_step, 0.3

    def observe(self, step: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
        """Learn from the gradients on either side of a step."""
        fall, slope = before - after, step @ before
        if step @ fall > 1e-6 * np.linalg.norm(step) * np.linalg.norm(fall):
            self._pairs.append((step, fall))
        elif self._least_scale and self._pairs and slope > 0:
            # After Powell: bolder along a ridge, without forgetting how steep its sides are.
            self._pairs.append((step, before - 0.8 * slope / (step @ after) * after))
        elif step.any():  # no curvature in sight: be bolder
            self._pairs.clear()
            self._first_step = min(2 * np.abs(step).max(), self._longest_step)

    def stiffen(self, factor: float) -> None:
        """Expect an objective that is `factor` times as curved."""
        for _ in range(len(self._pairs)):
            step, fall = self._pairs.popleft()
            self._pairs.append((step, factor * fall))

    def forget(self, failed: np.ndarray) -> None:
        """Start afresh, well short of a step of which even a quarter was too long."""
        self._pairs.clear()
        self._first_step = np.abs(failed).max() / 16

    def direction(self, gradient: np.ndarray, room: tuple[float, float]) -> np.ndarray:
        """The next step, whose first coordinate stays within `room`."""
        if not self._pairs:
            free = gradient.copy()
            free[0] *= room[int(gradient[0] > 0)] != 0
            step = free * (self._first_step / max(np.abs(free).max(), 1e-12))
        else:
            step = self.newton_step(gradient)
            first = self.newton_step(np.eye(1, len(step))[0])
            step += first / first[0] * (np.clip(step[0], *room) - step[0])
            step /= max(1.0, np.abs(step).max() / self._longest_step)
        step[0] = np.clip(step[0], *room)
        return step

    def newton_step(self, gradient: np.ndarray) -> np.ndarray:
        """The two-loop recursion (Nocedal and Wright, Algorithm 7.4)."""
        if not self._pairs:
            return gradient
        result, shares = gradient.copy(), []
        for step, fall in reversed(self._pairs):
            shares.append(step @ result / (step @ fall))
            result -= shares[-1] * fall
        step, fall = self._pairs[-1]
        result *= max(step @ fall / (fall @ fall), self._least_scale)
        for (step, fall), share in zip(self._pairs, reversed(shares), strict=True):
            result += (share - fall @ result / (step @ fall)) * step
        return result


class Climb:
    """Hyperparameters θ, beginning with log γ, that `move` and `aim` in turn."""

    def __init__(self, theta: np.ndarray, search: QuasiNewton) -> None:
        self.theta, self._search = theta, search
        self._gradient = self.step = self._moved = np.zeros_like(theta)

    @property
    def promised(self) -> float:
        """What the last move should have gained, on a quadratic. A dropped step keeps some of its
        promise, since a bad direction is no sign of an optimum."""
        return float(self._gradient @ (self._moved if self._moved.any() else self.step / 4)) / 2

    def move(self, condition: Callable[[np.ndarray], Any], floor: float) -> Any:
        """Take the step, a quarter of it or none: the first whose posterior reaches the floor."""
        previous = self.theta
        self.theta, posterior = self._line_search(condition, floor)
        self._moved = self.theta - previous
        return posterior

    def aim(self, gradient: np.ndarray) -> None:
        if self.step.any() and not self._moved.any():
            self._search.forget(self.step)
        self._search.observe(self._moved, self._gradient, gradient)
        low, high = np.round(LOG_VARIANCE_RANGE - self.theta[0], 9)
        self._gradient, self.step = gradient, self._search.direction(gradient, (low, high))

    def _line_search(
        self, condition: Callable[[np.ndarray], Any], floor: float
    ) -> tuple[np.ndarray, Any]:
        theta, step = self.theta, self.step
        for trial in (theta + step, theta + step / 4) if step.any() else ():
            with suppress(np.linalg.LinAlgError):
                posterior = condition(trial)
                if posterior.value >= floor - ROUNDING * abs(floor):
                    return trial, posterior
        while theta[0] > LOG_VARIANCE_RANGE[0]:
            with suppress(np.linalg.LinAlgError):
                return theta, condition(theta)
            # Rounding outweighs 1/γ: lower γ until it does not.
            theta = theta - np.eye(1, len(theta))[0]
        return theta, condition(theta)
