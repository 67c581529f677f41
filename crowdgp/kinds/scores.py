"""Scores for items, from workers who differ in bias, slope and noise. See docs/scores.md."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from crowdgp.base import Features
from crowdgp.classifier.regression import LeaveOneOutGP, Regression
from crowdgp.compute.intervals import Z
from crowdgp.compute.rows import Matrix, open_rows
from crowdgp.votes import Annotations, Scores, fit_inputs, preview
from crowdgp.votes.matching import UNSURE, Answers, has_entry, known_scores, match_items
from crowdgp.workers.copies import Group, find_score_copies, vote_worth
from crowdgp.workers.raters import FAR, Raters

PRIOR_ANSWERS = 4  # what the fit without the audit is worth, in audited answers
N_INDUCING = 500
COPY = 0.9  # of dependence; honest workers who round alike can have less, and are only discounted


@dataclass(frozen=True)
class ScorePredictor:
    """A regression, put on the scale of the scores and kept within their limits."""

    regression: Regression
    intercept: float
    slope: float
    limits: tuple[float, float]


class CrowdScores(BaseEstimator):
    """Each item's score with an interval, and each worker's bias, slope, noise and flag.

    `fit(y)` uses the scores alone. With features, CrowdGP's Gaussian process gives each item
    its prior mean, and predicts the scores of new items.

    Attributes
    ----------
    scores_ : DataFrame
        By task: `score`, its 95% interval `low` to `high`, and `n_labels`. An item with few scores
        is pulled towards the mean. Known answers are held fixed.
    unshrunk_scores_ : Series
        By task, the workers' weighted mean with their biases and slopes removed, which is the one
        to average over a group. It is on the audit's scale, but holds no item's own audited answer.
    held_out_scores_ : Series
        By task, the score without the item's own audited answer.
    annotators_ : DataFrame
        By worker: `n_labels`; `bias` and `noise`, a standard deviation, in the scores' units;
        `slope`, which is 1 on average; and `flag`, which is "", "spammer", "adversary" or "copier".
        It has no rows for anonymous scores.
    gold_, audit_ : Series
        By task, the known answers that the fit was given.
    notes_ : list of str
        What was assumed, which scores are far off, and who uses another scale.

    Examples
    --------
    >>> from crowdgp.datasets import make_scores
    >>> X, y, truth = make_scores(random_state=0)
    >>> model = CrowdScores().fit(None, y)
    >>> model.annotators_.query("flag != ''").index.tolist()
    [0, 1]
    """

    answer_kind = Scores

    def fit(self, X: Features, y: Any = None, gold: Answers = None, audit: Answers = None) -> Self:
        """Fit to the scores.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or None
        y : Scores, or a frame with the columns task, worker and label
        gold, audit : Series or mapping by task, optional
            True scores. Those of `gold` may be chosen in any way: they measure the workers. Those
            of `audit` are a random sample: they recalibrate every score and interval.
        """
        X, y = fit_inputs(X, y, Scores)
        self.__dict__.clear()  # it has no parameters, only the results of any earlier fit
        X, votes = match_items(X, y.votes)
        if votes.n_votes == 0:
            raise ValueError("There are no scores: every label is missing.")
        values = Scores(votes).values
        audited = known_scores(votes, audit)
        sampled = ~np.isnan(audited)
        fixed = np.where(sampled, np.nan, known_scores(votes, gold))
        known = np.where(sampled, audited, fixed)
        limits = (np.nanmin(np.append(values, known)), np.nanmax(np.append(values, known)))

        copies = [] if votes.anonymous else find_score_copies(votes, values)
        raters = Raters(votes, values, fixed, vote_worth(votes, copies)).fit()
        if X is not None:
            unit = np.sqrt(raters.scale)
            targets = (raters.unshrunk() - raters.centre) / unit
            regression, left_out = _regress(self._check_features(X, reset=True), targets)
            raters.converge(from_features=unit * left_out)
        intercept, slope, own_pull, margin, is_far = _recalibrate(raters, audited)
        if X is not None:
            at_zero = intercept + slope * raters.centre
            self.predictor_ = ScorePredictor(regression, at_zero, slope * unit, limits)

        def calibrated(estimates: np.ndarray) -> np.ndarray:
            return np.where(raters.known, fixed, intercept + slope * estimates - own_pull)

        held_out = calibrated(raters.value).clip(*limits)
        score = np.where(sampled, audited, held_out)
        margin[~np.isnan(known)] = 0
        columns = {"score": score, "low": score - margin, "high": score + margin}
        self.scores_ = pd.DataFrame(columns, votes.tasks)
        self.scores_["n_labels"] = raters.by_item(votes.weights).round().astype(int)
        self.held_out_scores_ = pd.Series(held_out, votes.tasks, name="score")
        self.unshrunk_scores_ = pd.Series(calibrated(raters.unshrunk()), votes.tasks, name="score")
        self.gold_ = pd.Series(fixed, votes.tasks, name="score").dropna()
        drawn = pd.Series(audited, votes.tasks, name="score")[has_entry(votes, audit)]
        self.audit_ = drawn.mask(drawn.isna(), UNSURE)
        self.annotators_ = _worker_table(votes, raters, copies)
        self.notes_ = _notes(raters, sampled.any(), votes.tasks[is_far])
        return self

    def predict(self, X: Features) -> np.ndarray:
        """The scores of new items, from their features."""
        check_is_fitted(self)
        if not hasattr(self, "n_features_in_"):
            raise ValueError("This CrowdScores was fitted without features. Fit it with X first.")
        predictor = self.predictor_
        with open_rows(self._check_features(X, reset=False)) as rows:
            fitted = predictor.regression.scores(rows)[:, 0].astype(float)
        return (predictor.intercept + predictor.slope * fitted).clip(*predictor.limits)

    def results(self) -> SimpleNamespace:
        """The attributes as one record, without their last underscore."""
        check_is_fitted(self)
        return SimpleNamespace(**{name.removesuffix("_"): vars(self)[name] for name in vars(self)})

    def _check_features(self, X: Features, reset: bool) -> Matrix:
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
        return sparse.csr_array(X) if sparse.issparse(X) else X


def _regress(X: Matrix, targets: np.ndarray) -> tuple[Regression, np.ndarray]:
    """The Gaussian process of the targets that are not NaN, and each item's value from the rest."""
    with open_rows(X) as rows:
        column = np.nan_to_num(targets)[:, None]
        order = rows.shuffled(0)
        learner = LeaveOneOutGP(rows, order[~np.isnan(targets[order])], column, N_INDUCING)
        regression, left_out = learner.fit(column)
        return regression, left_out[:, 0].astype(float)


def _recalibrate(raters: Raters, audited: np.ndarray) -> tuple:
    """A Bayesian straight line from the values to the audit, whose prior is to change nothing.

    Returns its intercept and slope, how far each item's own answer moves the line at that item,
    the half-width of each 95% interval, and which answers were too far off to count.
    """
    variance, sampled = raters.variance(), ~np.isnan(audited)
    if not sampled.any():
        return raters.middle, 1.0, 0.0, Z * np.sqrt(variance), sampled
    unit = raters.value.std() or 1.0
    design = np.column_stack([np.ones(len(audited)), raters.value / unit])
    gaps = np.nan_to_num(audited - raters.middle - raters.value)
    if np.isnan(variance).any():  # the audit is then the only measure of the noise
        variance = np.full(len(audited), unit**2)
    expected = variance[sampled].mean()

    # EM for a Cauchy prior, which gives way when the workers are far from the audit's scale.
    strength, kept = np.ones(2), sampled
    say = (np.ptp(audited[sampled]) > 0) * sampled.sum() / (sampled.sum() + PRIOR_ANSWERS)
    for _ in range(20):
        inverse = np.linalg.inv(design[kept].T @ design[kept] + np.diag(strength))
        change = inverse @ design[kept].T @ gaps[kept]
        slope = 1 + change[1] / unit
        residuals = gaps - design @ change
        foreseen = expected * abs(slope) ** (2 * say)  # on the audit's scale
        usual = max(foreseen, np.median(residuals[sampled] ** 2) / stats.chi2.median(1))
        kept = sampled & (residuals**2 <= FAR**2 * usual)
        worth = PRIOR_ANSWERS + kept.sum()
        scatter = (kept @ residuals**2 + PRIOR_ANSWERS * foreseen) / worth
        strength = 2 / (1 / PRIOR_ANSWERS + change**2 / scatter + np.diag(inverse))

    leverage = ((design @ inverse) * design).sum(axis=1)
    own_pull = kept * residuals * leverage / (1 - kept * leverage)
    margin = stats.t.ppf(0.975, worth) * np.sqrt(scatter * (variance / expected + leverage))
    return raters.middle + change[0], slope, own_pull, margin, sampled & ~kept


def _worker_table(y: Annotations, raters: Raters, copies: list[Group]) -> pd.DataFrame:
    tilt, bias = raters.lines.slope, raters.lines.bias + raters.lines.slope * raters.centre
    # The noise includes the slope's part, or a worker who hardly moves would seem the most exact.
    noise = np.sqrt(raters.noise + tilt**2 * raters.value_spread)
    table = pd.DataFrame({"bias": bias, "slope": 1 + tilt, "noise": noise}, y.workers)
    table.loc[(raters.n_votes == 0) | (not raters.is_repeated)] = np.nan
    table.insert(0, "n_labels", y.sum_by_worker(1).round().astype(int))
    copiers = [worker for group in copies if group.dependence > COPY for worker in group.members]
    table["flag"] = np.where(np.isin(np.arange(len(table)), copiers), "copier", raters.flags)
    return table.iloc[:0] if y.anonymous else table


def _notes(raters: Raters, is_audited: bool, far_answers: pd.Index) -> list[str]:
    y, n_teams = raters.y, len(np.unique(raters.worker_team[raters.n_votes > 0]))
    far_scores = pd.MultiIndex.from_frame(y.select_votes(raters.is_far).to_frame())
    rescaled, is_repeated = y.workers[raters.unit != 1], raters.is_repeated
    has_teams = is_repeated and n_teams > 1
    notes = {
        f"Converted from a much narrower or wider scale: the scores of {preview(rescaled)}.": len(
            rescaled
        ),
        f"Set aside as far off, by task, worker and score: {preview(far_scores)}.": len(far_scores),
        "Check the audit's answer, which is too far off to correct the others, for "
        f"{preview(far_answers)}.": len(far_answers),
        "No item has two usable scores, so bias and noise cannot be measured.": not is_repeated,
        f"The workers form {n_teams:,} teams that share no item. We assume that no team is harsher "
        "than another; a few items scored by every team would test that.": has_teams,
        "The intervals are for the score that many such workers would give on average. Only an "
        "audit can measure an error that the workers share.": not is_audited,
    }
    return [note for note, applies in notes.items() if applies]
