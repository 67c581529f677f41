"""Probabilities that can be believed: the classifier's link, and tempering of the votes."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

from crowdgp.compute.rows import Blocks, mask
from crowdgp.compute.sums import Sums
from crowdgp.crowd.ballots import Ballots, Judge, Verdicts, softmax
from crowdgp.crowd.panel import Beliefs, Panel
from crowdgp.crowd.predictor import heavy_tailed

# Dependence d: 0 where workers err independently, 1 for a typical crowd of people.
DEPENDENCES = np.array([0, 0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4])
CORRELATION = 1 / 6  # ρ between two votes on one item, at d = 1
TAIL = 1 / 3  # the variance of an item's own inverse temperature, at d = 1
VISIBLE_CORRELATION = 0.05  # what held-out votes show: an error that all share leaves no trace
SCORED_CELLS = 400_000  # votes x classes, and items x classes, in a sample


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


def calibrated(panel: Panel, beliefs: Beliefs, dependence: float) -> Blocks:
    """Items x classes probabilities. No label changes."""
    return panel.apply(partial(_pinned, beliefs.log_shares, dependence), beliefs)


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
