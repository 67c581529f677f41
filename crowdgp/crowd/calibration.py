"""Probabilities that can be believed: the classifier's link, and tempering of the votes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, special

from crowdgp.crowd.ballots import Ballots, Judge, Verdicts, softmax
from crowdgp.crowd.panel import Beliefs, Panel
from crowdgp.rows import Column, mask
from crowdgp.sums import Sums

# Dependence d: 0 where workers err independently, 1 for a typical crowd of people.
DEPENDENCES = np.array([0, 0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4])
CORRELATION = 1 / 6  # ρ between two votes on one item, at d = 1
TAIL = 1 / 3  # the variance of an item's own inverse temperature, at d = 1
VISIBLE_CORRELATION = 0.05  # what held-out votes show: an error that all share leaves no trace
OFFSET_PRECISION = 10.0
SCORED_CELLS = 400_000  # votes x classes, and items x classes, in a sample


@dataclass(frozen=True)
class Link:
    """From scores on the scale of probabilities to logits: a f + b log f + an offset a class."""

    slopes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, evidence: np.ndarray, log_shares: np.ndarray) -> "Link":
        """Maximise the likelihood of the votes, given out-of-fold scores."""
        terms, likelihood = _terms(scores), softmax(evidence).clip(1e-300)

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            logits = np.tensordot(values[:2], terms, 1) + values[2:, None] + log_shares
            prior = softmax(logits)
            joint = prior * likelihood
            total = joint.sum(axis=0)
            residual = prior - joint / total
            gradient = np.append(np.tensordot(terms, residual, 2), residual.sum(axis=1))
            return precision @ values**2 / 2 - np.log(total).sum(), gradient + precision * values

        centre = terms.mean(axis=2, keepdims=True)
        terms = terms - centre
        precision = np.append([0.03, 0.3], np.full(len(scores), OFFSET_PRECISION))
        bounds = [(0, None)] * 2 + [(None, None)] * len(scores)
        values = optimize.minimize(
            loss, 0 * precision, jac=True, method="L-BFGS-B", bounds=bounds
        ).x
        return cls(values[:2], values[2:] - values[:2] @ centre[:, :, 0])

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """What the scores add to the log class shares."""
        return np.tensordot(self.slopes, _terms(scores), 1) + self.offsets[:, None]


class HeldOutVotes:
    """Predicts each vote of a sample of items from the features and the item's other votes."""

    def __init__(self, panel: Panel, order: np.ndarray) -> None:
        self.panel = panel
        n_votes = np.cumsum(np.diff(panel.votes.indptr)[order])
        sampled = order[: 1 + np.searchsorted(n_votes, SCORED_CELLS / panel.n_classes)]
        self._sampled = panel.rows.place(mask(sampled, len(order)))

    def score(self, beliefs: Beliefs) -> float:
        """The mean log probability of a held-out vote."""
        totals, n_votes = self.log_likelihoods(beliefs, np.ones(1))
        return float(totals[0] / max(n_votes, 1))

    def log_likelihoods(self, beliefs: Beliefs, dependences: np.ndarray) -> Sums:
        """The total at each dependence, and the number of votes."""
        step = partial(_held_out, self.panel.judge(beliefs), beliefs.log_shares, dependences)
        return self.panel.add_up(step, beliefs, self._sampled)


def design_effect(voices: np.ndarray, correlation: float) -> np.ndarray:
    """By how much n equally correlated votes overstate their evidence."""
    return 1 + np.maximum(voices - 1, 0) * correlation


def calibrated(panel: Panel, beliefs: Beliefs, dependence: float) -> Column:
    """Items x classes probabilities. No label changes."""
    return panel.apply(partial(_pinned, beliefs.log_shares, dependence), beliefs)


def heavy_tailed(logits: np.ndarray, tail: float) -> np.ndarray:
    """A softmax whose odds are averaged over a Gamma inverse temperature of mean 1.

    Some items mislead everyone, so odds grow as a power of the evidence, not exponentially.
    """
    gaps = logits.max(axis=0) - logits
    return softmax(-np.minimum(np.log1p(tail * gaps) / tail if tail else gaps, 30))


def estimate_dependence(panel: Panel, beliefs: Beliefs, held_out: HeldOutVotes) -> float:
    """The posterior mean. Votes can show that d is below 1; only known answers can raise it."""
    capped = np.minimum(DEPENDENCES, 1)
    distinct, position = np.unique(capped, return_inverse=True)
    # Halved, because each pair of votes is scored both ways.
    log_posterior = 3 * capped + held_out.log_likelihoods(beliefs, distinct)[0][position] / 2
    if not panel.has_answers:
        return float(special.softmax(log_posterior) @ capped)
    log_posterior = np.maximum(log_posterior, log_posterior.max() - 10) - (DEPENDENCES - capped)
    log_posterior += panel.add_up(partial(_on_known_answers, beliefs.log_shares), beliefs)[0]
    return float(special.softmax(log_posterior) @ DEPENDENCES)


def _tempered(
    log_shares: np.ndarray, dependence: float, ballots: Ballots, verdicts: Verdicts, items: Any
) -> np.ndarray:
    """Classes x items probabilities, ignoring an item's known answer."""
    logits = log_shares + verdicts.evidence[:, items] + verdicts.opinion[:, items]
    logits /= design_effect(ballots.voices[items], CORRELATION * dependence)
    return heavy_tailed(logits, TAIL * dependence)


def _pinned(
    log_shares: np.ndarray, dependence: float, ballots: Ballots, verdicts: Verdicts
) -> np.ndarray:
    return ballots.pin(_tempered(log_shares, dependence, ballots, verdicts, slice(None))).T


def _on_known_answers(log_shares: np.ndarray, ballots: Ballots, verdicts: Verdicts) -> Sums:
    items = ballots.answered
    answers = ballots.known[items], np.arange(len(items))
    fits = [_tempered(log_shares, d, ballots, verdicts, items)[answers] for d in DEPENDENCES]
    return (np.log(fits).sum(axis=1),)


def _held_out(
    judge: Judge,
    log_shares: np.ndarray,
    dependences: np.ndarray,
    ballots: Ballots,
    verdicts: Verdicts,
    sampled: np.ndarray,
) -> Sums:
    # A repeated or copied vote would be predicted by its twin.
    votes = np.flatnonzero(sampled[ballots.item] & (ballots.weight > 0.999))
    chances, item = judge.chances(ballots, verdicts.probas, votes), ballots.item[votes]
    others = verdicts.evidence.take(item, axis=1) - np.log(chances)
    prior, voices = log_shares + verdicts.opinion.take(item, axis=1), ballots.voices[item] - 1
    totals = [
        np.log((softmax(prior + others / design_effect(voices, rho)) * chances).sum(axis=0)).sum()
        for rho in VISIBLE_CORRELATION * dependences
    ]
    return np.array(totals), len(votes)


def _terms(scores: np.ndarray) -> np.ndarray:
    # Least squares can leave [0, 1], so the logarithm takes a softened positive part.
    softness = 0.1 / len(scores)
    positive = (scores + np.sqrt(scores**2 + 4 * softness**2)) / 2
    return np.stack([scores.clip(-0.5, 1.5), np.log(positive)])
