"""The model of the votes against a dense transcription of docs/model.md, in loops."""

from dataclasses import fields
from itertools import permutations

import numpy as np
import pytest
from scipy.special import logit, softmax

from crowdgp import Annotations, CrowdGP
from crowdgp.crowd.constants import DEFAULTS as C
from crowdgp.votes import patterns


def unit(x):
    return x / x.sum(axis=-1, keepdims=True)


def confusion(Y, q, w, s, without=None):
    """Worker w's matrix and accuracy, and the crowd's accuracy: eq. (1)."""
    K = q.shape[1]
    eye = np.eye(K)
    said = Y[:, :, None] == np.arange(K)
    pooled = np.einsum("ik,iwl->kl", q, said)
    prior = np.where(eye, C.prior_accuracy, (1 - C.prior_accuracy) / (K - 1))
    crowd = unit(pooled + C.prior_votes * prior)
    a = (np.trace(pooled) + C.prior_votes * C.prior_accuracy) / (pooled.sum() + C.prior_votes)
    others = np.arange(len(Y)) != without
    n = q[others].T @ said[others, w]
    a_w = (np.trace(n) + s * a) / (n.sum() + s)
    expected = unit(crowd * np.exp(eye * (logit(a_w) - logit(a))))
    return unit(n + s * expected), a_w, a


def transcription(Y, K, gold):
    """Y is items x workers, with -1 for no vote."""
    votes = list(zip(*np.nonzero(Y >= 0), strict=True))
    voted, eye = Y >= 0, np.eye(K)
    said = Y[:, :, None] == np.arange(K)
    c, n = said.sum(axis=1), voted.sum(axis=1)
    v = unit(c)
    prior = C.prior_items * unit(v.sum(axis=0) + 1)
    given, n_w = said.sum(axis=0), voted.sum(axis=0)
    variety = n_w * (1 - (unit(given) ** 2).sum(axis=1))
    usual_variety = (n_w - 1) * (1 - (unit(given.sum(axis=0) + 1) ** 2).sum())
    m = np.einsum("w,iwl->il", np.minimum(1, (variety + 1) / (usual_variety + 1)), said)
    agreeing = m * (m - 1).clip(0) / (m.sum(axis=1, keepdims=True) - 1).clip(1)
    pairs = unit(agreeing.sum(axis=0) + prior)
    agreed, mixes = unit(c * (c - 1) + 1e-3 * c), np.zeros_like(v)
    project = C.prior_items * unit(agreed.sum(axis=0) + 1)
    for i, w in votes:
        mixes[i] += unit(agreed[voted[:, w]].sum(axis=0) - agreed[i] + project)
    batch = np.log(unit(mixes) / unit(project))

    def predicted(s):  # eq. (2)
        q = v * (n > 1)[:, None]
        return sum(
            np.log(unit(c[i] - eye[Y[i, w]] + 1 / K) @ confusion(Y, q, w, s, i)[0][:, Y[i, w]])
            for i, w in votes
            if n[i] > 1
        )

    def fixed(q):
        return np.where(gold[:, None] >= 0, eye[gold], q)

    s = max(C.prior_votes ** np.arange(1, 4), key=predicted)
    checked = (n > 1) | (gold >= 0)
    q, change = fixed(v), np.inf
    while change > C.tolerance:  # eq. (3)
        counted, evidence = q * checked[:, None], np.zeros_like(q)
        for i, w in votes:
            evidence[i] += np.log(confusion(Y, counted, w, s, i)[0][:, Y[i, w]])
        shares = (1 - C.pair_weight) * unit(q.sum(axis=0) + 1) + C.pair_weight * pairs
        last, q = q, fixed(softmax(evidence + np.log(shares) + batch, axis=1))
        change = np.abs(q - last).sum(axis=1).mean()

    workers = [confusion(Y, counted, w, s) for w in range(Y.shape[1])]
    usual = np.quantile((n * (n - 1))[n > 1], 0.9, method="inverted_cdf")
    products, variance = np.zeros(len(Y)), 1.0
    for i in range(len(Y)):  # eq. (4)
        residuals = [eye[Y[i, w]] - np.diag(workers[w][0]) for w in np.flatnonzero(voted[i])]
        for one, other in permutations(residuals, 2):
            weight = min(1, usual / (n[i] * (n[i] - 1)))
            products[i] += weight * q[i] @ (one * other)
            variance += weight * q[i] @ one**2
    r = max(products.sum() - np.sqrt(products @ products + 1), 0) / variance
    d = r**2 / (r**2 + C.half_correlation**2)

    weights = np.array([logit((a_w + a) / 2) + np.log(K - 1) for _, a_w, a in workers])
    vote = np.einsum("w,iwl->il", weights.clip(1e-3), said)
    g = (1 - C.pooling * d) * evidence + C.pooling * d * vote + batch + np.log(shares)  # eq. (5)
    tau = max((usual_variety - variety).sum() / (usual_variety.sum() + 1), 0)
    u = max(tau, n[~checked].sum() / n.sum()) ** 2
    g = (1 - u) * g + u * (logit(C.prior_accuracy) + np.log(K - 1)) * c  # eq. (6)
    effect = 1 + (C.softening + C.dependent_softening * d) * (np.sqrt(n) - 1)  # eq. (7)
    gaps = g - g.max(axis=1, keepdims=True)
    soft = softmax(C.tail * np.arcsinh(gaps / C.tail) / effect[:, None], axis=1)
    plain = (c + 0.5 / K) / (n[:, None] + 0.5)  # eq. (8)
    return fixed((1 - C.vote_weight) * soft + C.vote_weight * plain), d


@pytest.mark.parametrize(
    ("n_classes", "hard", "spread", "present"),
    [(2, 0.0, 0.0, 0.9), (2, 0.5, 0.1, 0.9), (3, 0.0, 0.5, 0.35), (4, 0.4, 0.3, 0.7)],
)
def test_the_fit_is_the_transcription(n_classes, hard, spread, present, monkeypatch):
    monkeypatch.setattr(patterns, "BLOCK_CELLS", 100)
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=70)
    skill = (0.9 - spread * rng.random(7)) * (rng.random((70, 1)) > hard)
    Y = np.where(rng.random((70, 7)) < skill, truth[:, None], rng.integers(n_classes, size=(70, 7)))
    Y[rng.random(Y.shape) > present] = -1
    Y[(Y < 0).all(axis=1), 0] = 0
    gold = np.where(np.arange(70) < 4, truth, -1)
    expected, dependence = transcription(Y, n_classes, gold)
    y = Annotations.from_matrix(Y, missing=-1)
    model = CrowdGP().fit(None, y, gold=dict(enumerate(truth[:4])))
    assert model.copy_groups_ == []
    assert model.dependence_ == pytest.approx(dependence, abs=1e-6)
    np.testing.assert_allclose(model.probas_, expected, atol=1e-6)


def test_the_model_has_few_chosen_numbers():
    assert len(fields(C)) <= 16
