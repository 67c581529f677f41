"""The paper's equations for the features and their weights, as functions of arrays.

The weights have a column for each latent function. `links` explains the sites v and λ.
"""

import numpy as np

from crowdgp.compute.linalg import inverse_root


def fourier_features(phases: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """[cos(XWᵀ), sin(XWᵀ)], from the phases XWᵀ: eq. (5) without its factor D_f^(-1/2).

    Stored by columns, so that each half is contiguous.
    """
    n_items, half = phases.shape
    out = np.empty((n_items, 2 * half), phases.dtype, order="F") if out is None else out
    np.cos(phases, out=out[:, :half])
    np.sin(phases, out=out[:, half:])
    return out


def phase_gradient(gradient: np.ndarray, features: np.ndarray) -> np.ndarray:
    """∂/∂phase = cos · ∂/∂sin - sin · ∂/∂cos. Overwrites `gradient`, which is in the features."""
    half = features.shape[1] // 2
    in_cos, in_sin = gradient[:, :half], gradient[:, half:]
    in_sin *= features[:, :half]
    in_cos *= features[:, half:]
    in_sin -= in_cos
    return in_sin


def site_fit(sites: np.ndarray, moments: np.ndarray) -> tuple[tuple[float], np.ndarray]:
    """Σ vf - λf², the part of eq. (14) that depends on f, and its gradient v - 2λf."""
    v, curvature, f = sites[:, :-1], sites[:, -1:], moments[:, :-1]
    return ((v * f - curvature * f**2).sum(),), v - 2 * curvature * f


def weight_posterior(
    gram: np.ndarray, linear: np.ndarray, variance: float, variance_weight: float = 1.0
) -> tuple[np.ndarray, np.ndarray, float]:
    """From 2ΦᵀΛΦ, which it overwrites, and Φᵀv: μ, an upper triangular root of Σ, and a value.

    Eq. (16): Σ = (2ΦᵀΛΦ + I/γ)⁻¹ and μ = ΣΦᵀv.
    Half of eq. (17), which is q(ρ)'s share of the bound: (vᵀΦμ - log|2γΦᵀΛΦ + I|) / 2, summed
    over the latent functions. The link's `variance_weight` multiplies Λ in Σ and in the
    determinant, but not in μ.
    """
    root = _covariance_root(gram if variance_weight == 1 else variance_weight * gram, variance)
    mean_root = root if variance_weight == 1 else _covariance_root(gram, variance)
    whitened = mean_root.T @ linear
    value = (np.vdot(whitened, whitened) - linear.shape[1] * log_determinant(root, variance)) / 2
    return mean_root @ whitened, root, value


def log_determinant(root: np.ndarray, variance: float) -> float:
    """Eq. (17)'s log|2γΦᵀΛΦ + I|, which is log|γΣ⁻¹|."""
    return len(root) * np.log(variance) - 2 * np.log(np.diag(root)).sum()


def log_variance_gradient(mean: np.ndarray, root: np.ndarray, variance: float) -> float:
    """The value's derivative in log γ: ((μᵀμ + tr Σ) / γ - 2 D_f) / 2, summed likewise."""
    trace = mean.shape[1] * np.einsum("ij,ij->", root, root)
    return ((np.vdot(mean, mean) + trace) / variance - mean.size) / 2


def _covariance_root(gram: np.ndarray, variance: float) -> np.ndarray:
    gram[np.diag_indices_from(gram)] += 1 / variance
    return inverse_root(gram)
