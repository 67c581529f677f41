"""What an audit and reviews say of all the other items.

A Bayesian multinomial logit is fitted to the answers alone, so no number of votes outweighs them:

    g_ik + a·x_ik + b_k + Σ_l v_il B_lk + Σ_w u_w [l_iw = k] / √n_i

g is the log probability without the audit, and v the vote shares. x holds g, the log counts of
the votes and any further log odds. Every coefficient has a prior about zero, where nothing changes.
The answers need not be a random sample, so long as their choice did not depend on them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, sparse

from crowdgp.compute.softmax import held_fixed, row_max, softmax
from crowdgp.crowd.vote_model import VoteModel

N_FOLDS = 5
N_HELD = 200  # items that stand for all those without an answer
N_COMPARED = 4000  # items on which a fold is compared with the whole fit


def recalibrated(
    model: VoteModel, probas: np.ndarray, further_odds: list[np.ndarray], answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Items x classes, and a shift for each item. `answers` has the audit's and reviews' codes.

    An answered item gets what the answers in the other folds make of it. Its shift is how much
    surer the whole fit is than that fold's, of an item of the same rank.
    """
    known = answers.max(axis=0)
    rows = np.flatnonzero(known >= 0)
    shifts = np.zeros(len(known))
    if len(rows) == 0:
        return probas, shifts
    patterns = model.patterns
    counts = patterns.counts[patterns.of_item]
    n_votes = patterns.n_votes[patterns.of_item].clip(1)
    log_counts = np.log(counts + 0.5)  # Jeffreys's half
    inputs = np.stack([np.log(probas.clip(1e-300)), log_counts, *further_odds])
    votes = sparse.diags_array(n_votes**-0.5) @ patterns.votes[patterns.of_item]
    logit = _Logit(model, inputs, counts / n_votes[:, None], votes)

    # Reviews of like items cannot say how far their lesson reaches. Unless an audit shows that,
    # other items hold on to their probabilities, and together count as √n answers.
    n_audit, n_reviews = np.count_nonzero(answers >= 0, axis=1)
    worth = max(np.sqrt(n_reviews) - n_audit, 0)
    others = np.flatnonzero((known < 0) & counts.any(axis=1) & (worth > 0))
    others = others[np.argsort(row_max(probas[others])[:, 0])][:: 1 + len(others) // N_HELD]
    targets = held_fixed(probas * worth / max(len(others), 1), known)

    def fitted(answered: np.ndarray) -> np.ndarray:
        return logit.at(np.append(answered, others)).fit(targets[np.append(answered, others)])

    # Dealt out by content, not by the items' order. Dealing by the answers would flatter the fit.
    dealt = rows[np.lexsort(probas[rows].round(6).T)]
    updated = logit.predict(fitted(rows))
    some = slice(None, None, 1 + len(probas) // N_COMPARED)
    scale = np.sort(updated[some].max(axis=1))
    for fold in range(min(N_FOLDS, len(rows))):
        test = dealt[fold::N_FOLDS]
        coefficients = fitted(np.setdiff1d(rows, test))
        updated[test] = logit.at(test).predict(coefficients)
        own_scale = np.sort(logit.at(some).predict(coefficients).max(axis=1))
        shifts[test] = np.interp(updated[test].max(axis=1), own_scale, scale - own_scale)
    return updated, shifts


@dataclass(frozen=True)
class _Logit:
    model: VoteModel  # gives the meaning of the cells, and the priors
    inputs: np.ndarray  # x, as slopes x items x classes
    shares: np.ndarray  # v
    votes: sparse.csr_array  # items x cells, over √n

    def at(self, rows: np.ndarray | slice) -> "_Logit":
        inputs = self.inputs[:, rows]
        return replace(self, inputs=inputs, shares=self.shares[rows], votes=self.votes[rows])

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        slopes, offsets, mapping, weights = np.split(coefficients, np.cumsum(self._sizes)[:-1])
        log_odds = self.inputs[0] + np.tensordot(slopes, self.inputs, 1) + offsets
        log_odds += self.shares @ mapping.reshape(len(offsets), -1)
        return softmax(log_odds + (self.votes @ self.model.patterns.tally(weights)).toarray())

    def fit(self, targets: np.ndarray) -> np.ndarray:
        """The most probable coefficients, given items x classes counts of answers."""
        constants, patterns = self.model.constants, self.model.patterns
        scales = [constants.slope_sd, constants.offset_sd, constants.weight_sd, constants.weight_sd]
        prior_sd = np.repeat(scales, self._sizes)
        n_answers = targets.sum(axis=1, keepdims=True)

        def loss(standardised: np.ndarray) -> tuple[float, np.ndarray]:
            probas = self.predict(standardised * prior_sd)
            misfit = -np.vdot(targets, np.log(probas + 1e-300))
            residuals = n_answers * probas - targets
            gradients = [
                np.tensordot(self.inputs, residuals, 2),
                residuals.sum(axis=0),
                (self.shares.T @ residuals).ravel(),
                patterns.by_worker(patterns.at_label(self.votes.T @ residuals)),
            ]
            # The slope on g has a Cauchy prior, whose tails let enough answers turn a crowd round.
            slope, rest = standardised[0], standardised[1:]
            penalty = np.log1p(slope**2) + rest @ rest / 2
            pull = np.append(2 * slope / (1 + slope**2), rest)
            return misfit + penalty, prior_sd * np.concatenate(gradients) + pull

        start = np.zeros(len(prior_sd))
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
        return found.x * prior_sd

    @property
    def _sizes(self) -> list[int]:
        """Of a, b, B and u."""
        n_classes = self.model.patterns.n_classes
        return [len(self.inputs), n_classes, n_classes**2, self.model.patterns.n_workers]
