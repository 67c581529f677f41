"""The paper's equations, as functions of arrays.

Two items x 2 arrays link the votes to the latent function f. *Moments* hold E[f] and Var[f].
*Sites* hold v = E[z] - 1/2 and λ(ξ), which turn an item's label into a Gaussian factor on f.
"""

import numpy as np
from scipy import special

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


def label_posterior(moments: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Eq. (11): q(z = 1) = σ(E[f] + E[log p(votes | z = 1)] - E[log p(votes | z = 0)])."""
    positive = special.expit(moments[:, 0] + evidence[:, 1] - evidence[:, 0])
    return np.column_stack([1 - positive, positive])


def logistic_sites(positive: np.ndarray, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eq. (14), log p(z | f) ≥ vf - λ(ξ)f² + C(ξ), at eq. (18)'s ξ² = E[f²]: the sites, and C.

    λ(ξ) = tanh(ξ/2) / 4ξ and C(ξ) = λ(ξ)ξ² - ξ/2 + log σ(ξ).
    """
    xi = np.sqrt(moments[:, 0] ** 2 + moments[:, 1] + 1e-12)
    tanh = np.tanh(xi / 2)
    curvature = tanh / (4 * xi)
    constant = curvature * xi**2 - xi / 2 + np.log((1 + tanh) / 2)
    return np.column_stack([positive - 0.5, curvature]), constant


def site_fit(sites: np.ndarray, f: np.ndarray) -> tuple[float, np.ndarray]:
    """Σ vf - λf², the part of eq. (14) that depends on f, and its gradient v - 2λf."""
    v, curvature = sites.T
    return (v * f - curvature * f**2).sum(), v - 2 * curvature * f


def weight_posterior(
    gram: np.ndarray, linear: np.ndarray, variance: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """From 2ΦᵀΛΦ, which it overwrites, and Φᵀv: μ, an upper triangular root of Σ, and a value.

    Eq. (16): Σ = (2ΦᵀΛΦ + I/γ)⁻¹ and μ = ΣΦᵀv.
    Half of eq. (17), which is q(ρ)'s share of the bound: (vᵀΦμ - log|2γΦᵀΛΦ + I|) / 2.
    """
    gram[np.diag_indices_from(gram)] += 1 / variance
    root = inverse_root(gram)
    whitened = root.T @ linear
    log_determinant = len(gram) * np.log(variance) - 2 * np.log(np.diag(root)).sum()
    return root @ whitened, root, (whitened @ whitened - log_determinant) / 2


def log_variance_gradient(mean: np.ndarray, root: np.ndarray, variance: float) -> float:
    """That value's derivative in log γ: ((μᵀμ + tr Σ) / γ - 2 D_f) / 2."""
    return ((mean @ mean + np.einsum("ij,ij->", root, root)) / variance - len(mean)) / 2


def predictive(moments: np.ndarray) -> np.ndarray:
    """Eq. (19): p(z = 1) ≈ σ(E[f] / √(1 + π Var[f] / 8)), beside its complement."""
    logit = moments[:, 0] / np.sqrt(1 + np.pi / 8 * moments[:, 1])
    return special.expit(np.column_stack([-logit, logit]))
