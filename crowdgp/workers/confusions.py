"""Vote likelihoods. Every table here is indexed [worker, true class, given label]."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crowdgp.compute.rows import Matrix
from crowdgp.votes import Annotations, locate

BetaPrior = Sequence[float] | Mapping[Hashable, Sequence[float]]


def log_evidence(votes: Matrix, log_confusions: np.ndarray) -> np.ndarray:
    """Items x classes: the log probability of an item's votes under each true class, eq. (2)."""
    n_classes = log_confusions.shape[1]
    return votes @ log_confusions.transpose(0, 2, 1).reshape(-1, n_classes)


def confusion_counts(votes: Matrix, probas: np.ndarray, n_labels: int = 0) -> np.ndarray:
    """How often each worker is expected to have given each label to each class, eqs. (12, 13)."""
    n_classes = probas.shape[1]
    return (votes.T @ probas).reshape(-1, n_labels or n_classes, n_classes).transpose(0, 2, 1)


def vote_shares(y: Annotations, smoothing: float = 1e-9) -> np.ndarray:
    """Items x classes: each class's share of the votes; uniform for an item with none."""
    return normalised(y.counts() + smoothing)


def normalised(counts: np.ndarray) -> np.ndarray:
    """Scaled to sum to one along the last axis."""
    return counts / counts.sum(axis=-1, keepdims=True)


def one_coin_confusions(accuracy: Any, n_classes: int) -> np.ndarray:
    """Confusion matrices of workers whose mistakes spread evenly over the other classes."""
    right, eye = np.asarray(accuracy)[:, None, None], np.eye(n_classes)
    return right * eye + (1 - right) * (1 - eye) / (n_classes - 1)


def expected_log(dirichlet: np.ndarray) -> np.ndarray:
    """E[log p] under Dirichlet (with two classes, Beta) distributions, eq. (3)."""
    return special.digamma(dirichlet) - special.digamma(dirichlet.sum(axis=-1, keepdims=True))


def log_beta(dirichlet: np.ndarray) -> float:
    """The summed log normalisers, log B(a) = Σ log Γ(a_l) - log Γ(Σ a_l)."""
    return float(special.gammaln(dirichlet).sum() - special.gammaln(dirichlet.sum(axis=-1)).sum())


def dirichlet_kl(posterior: np.ndarray, prior: np.ndarray, logs: np.ndarray) -> float:
    """Σ KL(Dirichlet(a) ‖ Dirichlet(a₀)) = Σ log B(a₀) - log B(a) + (a - a₀)·E[log p].

    `logs` is `expected_log(posterior)`. One prior may serve many posteriors, by broadcasting.
    """
    normalisers = posterior.size // prior.size * log_beta(prior) - log_beta(posterior)
    return normalisers + float(((posterior - prior) * logs).sum())


def beta_priors(prior: BetaPrior, workers: pd.Index, name: str, default: Any = 1.0) -> np.ndarray:
    """Workers x (right, wrong) pseudo-counts, from one pair or a {worker: pair} mapping."""
    pairs = np.full((len(workers), 2), default, dtype=float)
    if not isinstance(prior, Mapping):
        pairs[:] = _beta_pair(prior, name)
    elif prior:
        rows = locate(list(prior), workers, f"`{name}=` names {{unknown}}, not among the workers.")
        pairs[rows] = [_beta_pair(pair, name) for pair in prior.values()]
    return pairs


def _beta_pair(pair: Sequence[float], name: str) -> np.ndarray:
    given = np.asarray(pair)
    is_pair = given.dtype.kind in "iuf" and given.shape[-1:] == (2,)
    if not (is_pair and (np.isfinite(given) & (given > 0)).all()):
        raise ValueError(f"`{name}=` needs pairs of positive numbers (a, b), not {pair!r}.")
    return given


def annotator_table(y: Annotations, confusions: np.ndarray, shares: np.ndarray) -> pd.DataFrame:
    """Point estimates for each worker. `shares` weighs the classes in the accuracy."""
    recalls = np.einsum("wkk->wk", confusions)
    table = pd.DataFrame({"n_labels": y.labels_per_worker()}, index=y.workers)
    table["accuracy"] = (recalls * shares).sum(axis=1)
    if len(y.classes) == 2:
        table["sensitivity"] = recalls[:, 1]
        table["specificity"] = recalls[:, 0]
    return table


def add_interval(table: pd.DataFrame, name: str, variance: np.ndarray) -> None:
    """Add <name>_low and <name>_high from the Beta with that column's mean and this variance."""
    mean = table[name].to_numpy().clip(1e-12, 1 - 1e-12)
    size = np.maximum(mean * (1 - mean) / np.maximum(variance, 1e-18) - 1, 1.0)
    after = table.columns.get_loc(name) + 1
    quantile = partial(special.betaincinv, mean * size, (1 - mean) * size)
    table.insert(after, f"{name}_high", quantile(0.975))
    table.insert(after, f"{name}_low", quantile(0.025))
