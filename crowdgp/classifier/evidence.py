"""The marginal likelihood of a linear model, which sets its prior variances and drops its parts."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from crowdgp.compute.linalg import inverse_root

Sizes = dict[str, list[int]]  # for each part, the sizes of the groups that share a prior variance

STEPS = 15
TOLERANCE = 3e-4  # nats an item; a step that gains less is the last
TRIAL_STEPS = 2  # after a part is removed, for the others to take up its work
MAX_SIGNAL = 2e5  # items x prior variance / noise; beyond it float32 rounding would show


@dataclass(frozen=True)
class Moments:
    """Of features Φ and centred targets t, whose classes sum to zero."""

    gram: np.ndarray  # ΦᵀΦ as a packed triangle, which halves the largest sum
    linear: np.ndarray  # Φᵀt
    squares: float  # |t|²
    n_items: int


@dataclass(frozen=True)
class Posterior:
    ratios: np.ndarray  # each feature's prior variance over the noise's
    root: np.ndarray  # U, with U Uᵀ = (ΦᵀΦ + 1 / ratios)⁻¹
    log_evidence: float  # over that of noise alone


def maximise_evidence(
    moments: Moments, sizes: Sizes, start: np.ndarray | None = None, n_steps: int = STEPS
) -> Posterior:
    """MacKay's (1992) updates of each group's prior variance. The last feature is the constant.

    Features whose ratio starts at zero are left out. With the noise at its best, each free class
    has the log evidence  log |U| - Σ log(ratios) / 2 - n log(1 - |UᵀΦᵀt|² / |t|²) / 2.
    """
    n_items, squares, (parts, groups) = moments.n_items, moments.squares, _layout(sizes)
    if start is None:
        start = np.where(np.isin(parts, ["smooth", "linear"]), 1.0, 0.01)
    kept = np.flatnonzero(start)
    gram = lapack.dtpttr(len(groups), moments.gram)[0].T[np.ix_(kept, kept)]
    linear, groups, ratios = moments.linear[kept], groups[kept], start[kept]
    last = -np.inf
    for step in range(n_steps + 1):
        ratios[-1] = np.inf  # the constant is free
        ratios = ratios.clip(1e-4 / n_items, MAX_SIGNAL / n_items)
        precision = gram.copy()
        precision[np.diag_indices_from(precision)] += 1 / ratios
        root = inverse_root(precision)
        weights = root @ (root.T @ linear)
        noise = max(squares - np.vdot(weights, linear), 0.01 * squares, 1e-12) / n_items
        unexplained = noise * n_items / max(squares, 1e-12)
        each = np.log(np.diag(root) / np.sqrt(ratios)).sum() - n_items * np.log(unexplained) / 2
        if step == n_steps or abs(each - last) < TOLERANCE * n_items:
            break
        determined = np.bincount(groups, 1 - np.einsum("ij,ij->i", root, root) / ratios)
        lengths = np.bincount(groups, (weights**2).sum(axis=1))
        ratios, last = (lengths / np.maximum(determined, 1e-9) / noise)[groups], each
    return Posterior(np.bincount(kept, ratios), root, each * (linear.shape[1] - 1))


def needless_parts(moments: Moments, sizes: Sizes, fees: dict[str, float]) -> list[str]:
    """Tries removing each part of `fees` in turn, and keeps it only if it adds more nats."""
    parts, best, needless = _layout(sizes)[0], None, []
    for part in [part for part in fees if part in parts]:
        best = best or maximise_evidence(moments, sizes)
        tried = maximise_evidence(moments, sizes, best.ratios * (parts != part), TRIAL_STEPS)
        if best.log_evidence - tried.log_evidence < fees[part]:
            best = tried
            needless.append(part)
    return needless


def _layout(sizes: Sizes) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's part and group."""
    parts = [part for part, counts in sizes.items() for _ in counts]
    groups = np.repeat(np.arange(len(parts)), np.concatenate(list(sizes.values())).astype(int))
    return np.array(parts)[groups], groups
