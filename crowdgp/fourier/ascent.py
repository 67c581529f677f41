"""Quasi-Newton ascent on an objective that other updates move between steps.

SciPy's L-BFGS would start afresh at each iteration of Algorithm 1; this one keeps what it has
learnt of the curvature, so that one step for each iteration is enough.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

START = np.log([10.0, 1.0])
# Beyond this, the rounding in a float32 Gram matrix would outweigh the prior's 1/γ.
LOG_VARIANCE_RANGE = (np.log(1e-4), np.log(1e4))
ROUNDING = 1e-6  # a fall this small is no reason to distrust the gradient
MEMORY = 15


class Curvature:
    """Limited-memory BFGS. Unexplored directions get an inverse curvature of at least
    `least_scale`."""

    def __init__(self, least_scale: float) -> None:
        self.least_scale = least_scale
        self.pairs: list[tuple[np.ndarray, np.ndarray]] = []  # a step, and the gradient's fall

    def observe(self, step: np.ndarray, before: np.ndarray, after: np.ndarray) -> bool:
        """Learn from the gradients on either side of a step. False if that left nothing known."""
        fall = before - after
        slope = step @ before
        if step @ fall > 1e-6 * np.linalg.norm(step) * np.linalg.norm(fall):
            self.pairs.append((step, fall))
        elif self.least_scale and self.pairs and slope > 0:
            # After Powell: bolder along a ridge, without forgetting how steep its sides are.
            self.pairs.append((step, before - 0.8 * slope / (step @ after) * after))
        elif step.any():
            self.pairs.clear()
        del self.pairs[:-MEMORY]
        return bool(self.pairs)

    def newton_step(self, gradient: np.ndarray) -> np.ndarray:
        """The two-loop recursion (Nocedal and Wright, Algorithm 7.4)."""
        if not self.pairs:
            return gradient
        result = gradient.copy()
        shares = []
        for step, fall in reversed(self.pairs):
            shares.append(step @ result / (step @ fall))
            result -= shares[-1] * fall
        step, fall = self.pairs[-1]
        result *= max(step @ fall / (fall @ fall), self.least_scale)
        for (step, fall), share in zip(self.pairs, reversed(shares), strict=True):
            result += (share - fall @ result / (step @ fall)) * step
        return result


class HyperparameterSearch:
    """Hyperparameters θ, beginning with log γ. Call `take_step` and `plan_step` in turn.

    By default they are log γ and the log of ω over its starting value. The default `least_scale`
    suits those, whose optimum lies along a long, flat ridge.
    """

    def __init__(self, theta: Any = START, least_scale: float = 0.5, longest: float = 2.0) -> None:
        self._curvature = Curvature(least_scale)
        self._longest = longest
        self._first_length = 0.3
        self.restart(theta)

    def restart(self, theta: np.ndarray, stiffness: float = 1.0) -> None:
        """Go to θ, and expect an objective that is `stiffness` times as curved as the last."""
        self.theta = theta
        self._gradient = self.planned = self._taken = np.zeros_like(theta)
        self._curvature.pairs = [(step, stiffness * fall) for step, fall in self._curvature.pairs]

    @property
    def expected_gain(self) -> float:
        """What the last step should have gained, on a quadratic. A dropped step keeps some of its
        promise, since a bad direction is no sign of an optimum."""
        return float(self._gradient @ (self._taken if self._taken.any() else self.planned / 4)) / 2

    def take_step(self, evaluate: Callable[[np.ndarray], Any], floor: float) -> Any:
        """The planned step, a quarter of it or none: the first whose `value` reaches `floor`."""
        for theta, least in self._trials(floor):
            with suppress(np.linalg.LinAlgError):
                result = evaluate(theta)
                if result.value >= least - ROUNDING * abs(least):
                    self._taken = theta - self.theta
                    self.theta = theta
                    return result
        raise np.linalg.LinAlgError("The posterior's precision does not factorise at any variance.")

    def plan_step(self, gradient: np.ndarray) -> None:
        """From the gradient at θ. The step keeps log γ within its range."""
        curvature, taken = self._curvature, self._taken
        if self.planned.any() and not taken.any():  # even a quarter was too long: start afresh
            curvature.pairs.clear()
            self._first_length = np.abs(self.planned).max() / 16
        low, high = np.round(LOG_VARIANCE_RANGE - self.theta[0], 9)
        if curvature.observe(taken, self._gradient, gradient):
            step = curvature.newton_step(gradient)
            first = curvature.newton_step(np.eye(1, len(step))[0])
            step += first / first[0] * (np.clip(step[0], low, high) - step[0])
            step /= max(1.0, np.abs(step).max() / self._longest)
        else:
            if taken.any():  # no curvature in sight: be bolder
                self._first_length = min(2 * np.abs(taken).max(), self._longest)
            step = gradient.copy()
            room = high if gradient[0] > 0 else low
            if room == 0:
                step[0] = 0
            step *= self._first_length / max(np.abs(step).max(), 1e-12)
        step[0] = np.clip(step[0], low, high)
        self._gradient = gradient
        self.planned = step

    def _trials(self, floor: float) -> Iterator[tuple[np.ndarray, float]]:
        if self.planned.any():
            yield from ((self.theta + self.planned / part, floor) for part in (1, 4))
        # A matrix that does not factorise has rounding that outweighs 1/γ: lower γ until it does.
        for drop in range(int(self.theta[0] - LOG_VARIANCE_RANGE[0]) + 2):
            yield self.theta - drop * np.eye(1, len(self.theta))[0], -np.inf
