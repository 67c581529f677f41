"""From the latent functions to the class: the logistic link for two classes, the softmax for more.

Each link bounds E[log p(z | f)] from below by a quadratic, vᵀf - λ|f|² + C. Two arrays with a row
for each item carry it. *Moments* hold E[f] for each function, and then Var[f]. *Sites* hold v for
each function, and then λ. The functions share λ, so they share Σ and Var[f] too. In
expectation the bound charges λ(E[f]² + w Var[f]) for each, where w is the `variance_weight`.
"""

import numpy as np
from scipy import special

from crowdgp.compute.softmax import row_max, softmax


class Logistic:
    """The paper's link: one function, with p(z = 1 | f) = σ(f)."""

    variance_weight = 1.0

    def scores(self, shares: np.ndarray) -> np.ndarray:
        """The value of f that gives the classes these shares."""
        return np.log(shares[1:] / shares[0])

    def label_posterior(self, moments: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """Eq. (11): q(z = 1) = σ(E[f] + E[log p(votes | z = 1)] - E[log p(votes | z = 0)])."""
        positive = special.expit(moments[:, 0] + evidence[:, 1] - evidence[:, 0])
        return np.column_stack([1 - positive, positive])

    def sites(self, probas: np.ndarray, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sites and C of eq. (14), under q(z) = `probas` and at eq. (18)'s ξ² = E[f²].

        v = E[z] - 1/2, λ(ξ) = tanh(ξ/2) / 4ξ and C(ξ) = λ(ξ)ξ² - ξ/2 + log σ(ξ).
        """
        xi = np.sqrt(moments[:, 0] ** 2 + moments[:, 1] + 1e-12)
        tanh = np.tanh(xi / 2)
        curvature = tanh / (4 * xi)
        constant = curvature * xi**2 - xi / 2 + np.log((1 + tanh) / 2)
        return np.column_stack([probas[:, 1] - 0.5, curvature]), constant

    def logits(self, moments: np.ndarray) -> np.ndarray:
        """Their softmax gives the class probabilities of an item without votes."""
        return _moderated(moments) * [0, 1]


class Softmax:
    """One function for each of K classes, with log p(z = k | f) = f_k - lse(f), where lse is the
    log of the sum of exponentials. With m = E[f], two steps bound E[lse(f)] from above.

    Jensen's inequality:    E[lse(f)] ≤ lse(m) + (1 - 1/K) Var[f] / 2
    Böhning (1992), at ψ:   lse(m) ≤ lse(ψ) + softmax(ψ)ᵀ(m - ψ) + |m - ψ|² / 4

    Böhning's bound alone would charge about K/2 times as much for the variance, and so underfit.
    The methods are those of `Logistic`.
    """

    CURVATURE = 0.25

    def __init__(self, n_classes: int) -> None:
        charge = (1 - 1 / n_classes) / 2
        self.variance_weight = charge / (n_classes * self.CURVATURE)

    def scores(self, shares: np.ndarray) -> np.ndarray:
        return np.log(shares) - np.log(shares).mean()

    def label_posterior(self, moments: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        return softmax(moments[:, :-1] + evidence)

    def sites(self, probas: np.ndarray, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At ψ = m, where Böhning's bound touches."""
        psi = moments[:, :-1]
        shares = softmax(psi)
        slope = shares - self.CURVATURE * psi
        log_total = row_max(psi) - np.log(row_max(shares))
        constant = np.einsum("ik,ik->i", slope, psi) - log_total[:, 0]
        v = probas - slope + self.CURVATURE * psi
        return np.column_stack([v, np.full(len(v), self.CURVATURE)]), constant

    def logits(self, moments: np.ndarray) -> np.ndarray:
        return _moderated(moments)


Link = Logistic | Softmax


def link_for(n_classes: int) -> Link:
    return Logistic() if n_classes == 2 else Softmax(n_classes)


def _moderated(moments: np.ndarray) -> np.ndarray:
    """Eq. (19): the link of E[f] / √(1 + π Var[f] / 8) is close to the link's expectation."""
    return moments[:, :-1] / np.sqrt(1 + np.pi / 8 * moments[:, -1:])
