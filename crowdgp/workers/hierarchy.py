"""Confusion matrices shrunk toward each worker's accuracy and the crowd's pattern."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from crowdgp.workers.confusions import log_beta, normalised, one_coin_confusions

PRIOR_ACCURACY = 0.75  # of a crowd about which nothing is known; what keeps classes from flipping
POOL_VOTES = 20  # the most that one worker counts for in the crowd's pattern
STRENGTHS = 2.0 ** np.arange(0, 9, 0.5)
STRENGTH_CELLS = 50_000


@dataclass(frozen=True)
class Hierarchy:
    """The crowd's confusion matrix, and the votes that each level of shrinkage is worth."""

    crowd: np.ndarray
    accuracy: float
    accuracy_strength: float = 5.0
    row_strength: float = 10.0

    @classmethod
    def prior(cls, n_classes: int) -> "Hierarchy":
        return cls(one_coin_confusions([PRIOR_ACCURACY], n_classes)[0], PRIOR_ACCURACY)

    def chances(self, right: np.ndarray, total: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Classes x votes: the prior chance of each label from a worker with this record.

        It is the crowd's matrix, with the diagonal scaled by the worker's shrunken odds of being
        right, over the crowd's.
        """
        ratio = (right + self.accuracy_strength * self.accuracy) / (
            total - right + self.accuracy_strength * (1 - self.accuracy)
        )
        ratio *= (1 - self.accuracy) / self.accuracy
        chances = self.crowd.take(label, axis=1)
        chances.ravel()[agreeing(label)] *= ratio
        chances /= 1 + (ratio - 1) * np.diag(self.crowd)[:, None]
        return chances

    def expected(self, counts: np.ndarray) -> np.ndarray:
        """Each worker's prior mean matrix."""
        n_workers, n_classes, _ = counts.shape
        worker, label = np.divmod(np.arange(n_workers * n_classes), n_classes)
        right, total = record(counts)
        chances = self.chances(right[worker], total[worker], label)
        return chances.reshape(n_classes, n_workers, n_classes).transpose(1, 0, 2)

    def refitted(self, counts: np.ndarray, with_strengths: bool) -> "Hierarchy":
        (right, total), n_classes = record(counts), len(self.crowd)
        pooled = np.einsum("w,wkl->kl", 1 / (1 + total / POOL_VOTES), counts)
        pooled += 2 * self.prior(n_classes).crowd
        accuracy = float(np.trace(pooled) / pooled.sum())
        even = one_coin_confusions([accuracy], n_classes)[0]
        new = replace(self, crowd=normalised(pooled + n_classes * even), accuracy=accuracy)
        if not with_strengths:
            return new
        outcomes, mean = np.column_stack([right, total - right]), np.array([accuracy, 1 - accuracy])
        new = replace(new, accuracy_strength=_strength(outcomes, mean, typical=5))
        # The busiest workers say nearly all there is to say about how far rows stray.
        busiest = counts[np.argsort(-total)[: max(20, STRENGTH_CELLS // n_classes**2)]]
        return replace(new, row_strength=_strength(busiest, new.expected(busiest), typical=10))


def record(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each worker's expected right answers, and all their answers."""
    return np.einsum("wkk->w", counts), counts.sum(axis=(1, 2))


def agreeing(label: np.ndarray) -> np.ndarray:
    """In a flattened classes x votes array, where the class is the vote's label."""
    return label * len(label) + np.arange(len(label))


def _strength(counts: np.ndarray, mean: np.ndarray, typical: float) -> float:
    """The posterior geometric mean of a Dirichlet's concentration, under a log-normal prior."""
    log_posterior = [
        log_beta(counts + strength * mean)
        - log_beta(np.broadcast_to(strength * mean, counts.shape))
        for strength in STRENGTHS
    ] - np.log(STRENGTHS / typical) ** 2 / 2
    return float(np.exp(special.softmax(log_posterior) @ np.log(STRENGTHS)))
