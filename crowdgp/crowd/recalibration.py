"""What a random sample of known answers says of all the other items.

A multinomial logit is fitted to the answers alone, so no number of votes can outweigh them:

    logit_ik = (1 + a₁) log p_ik + a₂ log v_ik + a₃ o_ik + b_k
               + Σ_l v_il B_lk + Σ_w u_w [l_iw = k] / √n_i

with p the fit without answers, v the vote shares and o the features' opinion. Every coefficient
has a prior about zero, at which nothing changes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from crowdgp.compute.softmax import softmax
from crowdgp.crowd.panel import Panel
from crowdgp.workers.confusions import normalised

SLOPE_SD, OFFSET_SD, MAP_SD, WORKER_SD = 0.3, 0.7, 1.5, 0.7  # of a, b, B and u
N_FOLDS = 5


@dataclass(frozen=True)
class _Terms:
    """The logit's inputs at some items."""

    logs: np.ndarray  # slopes x items x classes, the fit without answers first
    shares: np.ndarray
    votes: sparse.csr_array  # items x cells, over √n


class Recalibration:
    """`known` has each item's class code or -1.

    `held_out` has, for the items with answers, what the answers in the other folds make of them.
    """

    def __init__(
        self, panel: Panel, probas: np.ndarray, known: np.ndarray, opinion: np.ndarray | None = None
    ) -> None:
        self.patterns, self.probas, self.opinion = panel.patterns, probas, opinion
        self.counts = panel.patterns.counts(np.ones(panel.patterns.n_workers))
        n_classes = panel.n_classes
        sizes = [2 if opinion is None else 3, n_classes, n_classes**2, panel.patterns.n_workers]
        self.prior_sd = np.repeat([SLOPE_SD, OFFSET_SD, MAP_SD, WORKER_SD], sizes)
        self.prior_sd *= panel.constants.answer_freedom
        self.cuts = np.cumsum(sizes)[:-1]
        self.rows, self.known = np.flatnonzero(known >= 0), known
        # Where the crowd was right already, a fit to a few answers would only add noise. So it is
        # averaged with the crowd, by how well each predicts the answers that it did not see.
        before, after = probas[self.rows], self._cross_fitted()
        gains = np.log(after.clip(1e-12) / before)[np.arange(len(after)), known[self.rows]]
        self.weight = special.expit(gains.sum())
        self.held_out = before + self.weight * (after - before)

    def everywhere(self) -> np.ndarray:
        """Items x classes probabilities."""
        coefficients = self._fit(self.rows, self.known[self.rows])
        after = softmax(self._logits(self._terms(slice(None)), coefficients))
        return self.probas + self.weight * (after - self.probas)

    def _cross_fitted(self) -> np.ndarray:
        rows, known = self.rows, self.known
        # Dealt out by content, so that the folds do not follow the order of the items.
        dealt = np.lexsort((*self.probas[rows].round(6).T, known[rows]))
        probas = np.empty((len(rows), self.probas.shape[1]))
        for fold in range(min(N_FOLDS, len(rows))):
            test = dealt[fold::N_FOLDS]
            train = np.delete(rows, test)
            probas[test] = softmax(
                self._logits(self._terms(rows[test]), self._fit(train, known[train]))
            )
        return probas

    def _terms(self, rows: np.ndarray | slice) -> _Terms:
        at = self.patterns.of_item[rows]
        counts = self.counts[at]
        n_votes = counts.sum(axis=1, keepdims=True).clip(1)
        logs = [np.log(self.probas[rows]), np.log(normalised(counts + 0.3))]
        logs += [] if self.opinion is None else [self.opinion[rows]]
        votes = sparse.diags_array(n_votes[:, 0] ** -0.5) @ self.patterns.votes[at]
        return _Terms(np.stack(logs), counts / n_votes, votes)

    def _logits(self, terms: _Terms, standardised: np.ndarray) -> np.ndarray:
        slopes, offsets, mapping, weights = np.split(standardised * self.prior_sd, self.cuts)
        logits = terms.logs[0] + np.tensordot(slopes, terms.logs, 1) + offsets
        logits += terms.shares @ mapping.reshape(len(offsets), -1)
        return logits + (terms.votes @ self.patterns.tally(weights)).toarray()

    def _fit(self, rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The most probable coefficients, in their priors' standard deviations."""
        terms, patterns, at_answer = (
            self._terms(rows),
            self.patterns,
            (np.arange(len(rows)), answers),
        )

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            residual = softmax(self._logits(terms, values))
            misfit = -np.log(residual[at_answer] + 1e-300).sum()
            residual[at_answer] -= 1
            gradient = self.prior_sd * np.concatenate(
                [
                    np.tensordot(terms.logs, residual, 2),
                    residual.sum(axis=0),
                    (terms.shares.T @ residual).ravel(),
                    patterns.by_worker(patterns.at_label(terms.votes.T @ residual)),
                ]
            )
            # a₁ has a Cauchy prior, whose tails let a few answers turn a whole crowd round.
            trust, rest = values[0], values[1:]
            gradient += np.append(2 * trust / (1 + trust**2), rest)
            return misfit + np.log1p(trust**2) + rest @ rest / 2, gradient

        start = np.zeros(len(self.prior_sd))
        return optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x if len(rows) else start
