"""Classes, ratings and scores as a number for each item, and each group's mean of that.

An audit keeps the interval of a mean valid however biased the workers are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from crowdgp.analysis.audit import Audit, audit_draws, audited_items
from crowdgp.analysis.evaluation import Model, by_item, fitted_model
from crowdgp.compute.intervals import Z, student_widening, wilson_interval
from crowdgp.compute.softmax import leaders
from crowdgp.compute.sums import adder
from crowdgp.votes import Annotations, Scores, as_scores, class_values, locate, positions
from crowdgp.votes.matching import Answers, Votes, has_entry, known_scores
from crowdgp.workers.confusions import vote_shares

PRIOR_ANSWERS = 5  # what the panel's own level and slope are worth, beside the audit
JACKKNIFE_ITEMS = 30_000  # of a group; so many random prompts show how the workers differ
FEW_ITEMS = 100  # of a group
LEAST_RELIABILITY = 0.5  # weaker votes say too little of their own errors
LARGE_BIAS = 0.15  # in mistakes for each item; at this bias the level's worth is halved


@dataclass(frozen=True)
class Outcomes:
    """Items x columns, from 0 to 1. A column marks a class, or holds a rating or a score."""

    opinion: np.ndarray  # what the panel said; NaN without votes
    predicted: np.ndarray  # the model's expectation, made without the item's own answer
    answers: np.ndarray  # NaN where unknown
    doubt: float  # the model's mean variance about `predicted`
    counted: np.ndarray  # this and the next two are as in `Audit`
    sampled: np.ndarray
    unanswered: np.ndarray
    votes: Annotations  # those on which the opinion rests
    numbers: np.ndarray  # classes x columns: what a vote stands for
    step: float = 1.0  # the size of one mistake
    lowest: float = 0.0  # on the user's scale
    span: float = 1.0
    to_majority: np.ndarray | float = 0.0  # for classes, the plain vote less the model

    def worker_influence(self, groups: np.ndarray, prompts: np.ndarray) -> Iterator[tuple]:
        """For each column, a jackknife of the groups' means that leaves out one worker at a time.

        It gives each group's effective number of workers m (Kish), workers x groups of their parts
        in the error, and the same with a row for each worker and prompt, which measures the noise.

        A vote is compared with its item's mean, and a lone vote with the others of its group. A
        model of classes corrects for skill, so each worker's slope on the opinion is taken out. It
        is measured within groups, or it would hide a taste for one. Such a model also moves further
        than the votes do, so the rest is stretched. Unnamed workers have no part, nor has a vote
        that an audit or a known answer overrules.
        """
        lots = np.random.default_rng(0).random(prompts.max() + 1)[prompts]
        is_kept = lots * np.bincount(groups)[groups] < JACKKNIFE_ITEMS
        y = self.votes if is_kept.all() else self.votes.select_votes(is_kept[self.votes.task_codes])
        shape = y.n_votes + len(y.workers), groups.max() + 1
        items, workers, group = y.task_codes, y.worker_codes, groups[y.task_codes]
        n_votes = np.bincount(items, y.weights)[items].round()
        load = y.weights / n_votes / np.bincount(group, y.weights / n_votes)[group]
        m = 1 / (sparse.csr_array((load, (workers, group)), shape) ** 2).sum(axis=0).clip(1e-9, 1)
        peers = np.where(n_votes > 1, items, len(y) + group)
        n_peers = np.where(n_votes > 1, n_votes, m[group].clip(2))
        is_open = np.isnan(self.answers[items, 0]) & (not y.anonymous and not self.sampled.any())
        scale = is_open * load * np.sqrt(1 - 1 / m[group]) / (1 - 1 / n_peers)
        cells = pd.factorize(prompts[items] * len(y.workers) + workers)[0]
        for numbers, opinions in zip(self.numbers.T, self.opinion.T, strict=True):
            values, opinion = numbers[y.label_codes], opinions[items]
            means = np.bincount(peers, load * values)[peers] / np.bincount(peers, load)[peers]
            level = (opinion - opinion.mean()) * (n_votes > 1) * (self.step == 1)
            within = level - np.bincount(group, load * level)[group]
            skill = y.sum_by_worker((values - means) * within)
            skill /= y.sum_by_worker(within**2) + level.var() + 1e-9
            stretch = max(opinion.std() / (np.where(n_votes > 1, means, values).std() + 1e-9), 1)
            parts = stretch * scale * (values - means - skill[workers] * level)
            yield m, *(sparse.csr_array((parts, (rows, group)), shape) for rows in (workers, cells))


def one_outcome(model: Model, y: Votes, label: object, gold: Answers, audit: Answers) -> Outcomes:
    """The mark of this class. Without one: the score, the rating, or the second class of two."""
    if isinstance(y, Scores):
        return _score_outcomes(model, y, gold, audit)
    found = Audit.of(model, y, gold, audit)
    if label is None and y.ordered:
        numbers = class_values(found.classes)
        span = np.ptp(numbers) or 1.0
        values = (numbers[:, None] - numbers[0]) / span
        # The plain mean of the votes, since expected ratings would draw the groups together.
        shares = vote_shares(y) @ np.eye(len(values))[positions(y.classes, found.classes)]
        outcomes = _expectations(replace(found, panel_probas=shares), y, values)
        return replace(outcomes, step=1 / max(len(values) - 1, 1), lowest=numbers[0], span=span)
    if label is None and len(y.classes) == 2:
        label = y.classes[1]
    column = locate([label], found.classes, "`label=` must be one of the classes {known}.")
    return class_outcomes(found, y, np.eye(len(found.classes))[:, column])


def class_outcomes(found: Audit, y: Annotations, marks: np.ndarray) -> Outcomes:
    """`marks` is classes x columns, with a 1 for each column's class.

    Doubt draws a probability p toward the share π of all the items: E[p | z] = π + R (z - π), with
    R = var(p) / π(1 - π). That is undone, or it would draw unequal groups together.
    """
    outcomes = _expectations(found, y, marks)
    to_majority = leaders(y.counts()) @ outcomes.numbers - outcomes.opinion
    if (is_open := y.is_voted() & (found.known < 0)).any():
        opinion = outcomes.opinion[is_open]
        share = opinion.mean(axis=0)
        reliability = opinion.var(axis=0) / (share * (1 - share) + 1e-12)
        outcomes.opinion[is_open] = share + (opinion - share) / reliability.clip(LEAST_RELIABILITY)
    return replace(outcomes, to_majority=to_majority)


def _expectations(found: Audit, y: Annotations, values: np.ndarray) -> Outcomes:
    """`values` is classes x columns: the numbers that each class stands for."""
    voted = y.is_voted()
    predicted = found.probas @ values
    doubt = np.mean(voted @ (found.probas @ values**2 - predicted**2)) / voted.sum()
    opinion = found.panel_probas @ values
    opinion[~voted] = np.nan
    answers = np.vstack([values, np.full(values.shape[1], np.nan)]).take(found.known, axis=0)
    numbers = values[positions(y.classes, found.classes)]
    masks = found.counted, found.sampled, found.unanswered
    return Outcomes(opinion, predicted, answers, doubt, *masks, y, numbers)


def _score_outcomes(model: Model, y: Scores, gold: Answers, audit: Answers) -> Outcomes:
    fit = fitted_model(model).results()
    chosen = known_scores(y, fit.gold if gold is None else gold)
    audit = fit.audit if audit is None else audit
    sample = known_scores(y, audit)
    (counted, drawn), sampled = audited_items(y.votes, has_entry(y.votes, audit)), ~np.isnan(sample)
    masks = counted, sampled, drawn & ~sampled
    fitted = by_item(pd.concat([fit.unshrunk_scores, fit.held_out_scores], axis=1), y.votes)
    numbers = np.column_stack([fitted, np.where(sampled, sample, chosen)])
    low, high = np.quantile(y.values, [0.05, 0.95])
    scores = as_scores(y.votes.classes).clip(2 * low - high, 2 * high - low)  # as typos may be 999
    lowest, highest = np.nanquantile(np.append(numbers, scores), [0, 1])
    span = highest - lowest or 1.0
    opinion, predicted, answers = np.hsplit((numbers - lowest) / span, 3)
    variances = ((fit.scores["high"] - fit.scores["score"]) / Z) ** 2
    doubt = variances.fillna(y.values.var()).mean() / span**2
    step = np.nanstd(opinion) or 1.0  # on the audit's scale, which need not be the workers'
    values = (scores[:, None] - lowest) / span
    workers = fit.annotators.reindex(columns=["flag", "slope"])
    heeded = workers.query("flag in ['', 'copier'] and not (slope < 0.5 or slope > 2)").index
    votes = y.votes.select_votes(y.workers.isin(heeded)[y.votes.worker_codes] | heeded.empty)
    return Outcomes(opinion, predicted, answers, doubt, *masks, votes, values, step, lowest, span)


@dataclass(frozen=True)
class Means:
    """Groups x columns. A group without evidence has NaN."""

    estimate: np.ndarray  # borrows strength from the other groups
    direct: np.ndarray  # from the group's own answers alone; the remaining fields describe it
    low: np.ndarray
    high: np.ndarray
    variance: np.ndarray
    n_draws: np.ndarray  # the independent items or prompts behind it
    influence: np.ndarray  # items x columns: each one's part in the error, for items of their kind
    below: np.ndarray  # how far below `direct` the audit's unanswered rows could put it
    above: np.ndarray
    moved: np.ndarray  # without an audit, from `direct` to the majority vote's figure


def group_means(outcomes: Outcomes, groups: np.ndarray, prompts: np.ndarray) -> Means:
    """An audit's interval is for these very items, and an opinion's for any of their kind."""
    items = _Sample(outcomes.counted, groups, prompts)
    if not outcomes.sampled.any():
        return _opinion(outcomes, items, prompts)
    draws = audit_draws(prompts, outcomes.sampled, outcomes.counted)
    audit = _Sample(outcomes.sampled, groups, draws)
    predicted = _stretched(outcomes)
    errors = outcomes.answers - predicted
    least = items.mean(np.nan_to_num(outcomes.answers, nan=0.0))
    most = items.mean(np.nan_to_num(outcomes.answers, nan=1.0))

    fraction = audit.sizes / items.sizes.clip(1)
    own = np.nan_to_num(audit.mean(errors))
    weight = fraction + (1 - fraction) * _own_weight(errors[audit.rows], own, audit.sizes)
    shared = _shared_error(outcomes, errors[audit.rows], len(np.unique(draws[audit.rows])))
    estimate = (items.mean(predicted) + weight * own + (1 - weight) * shared).clip(least, most)
    direct = (items.mean(predicted) + own).clip(least, most)

    influence = audit.influence(errors)
    variance = audit.variance(influence)
    low, high = interval(direct, variance, audit.n_prompts, outcomes.step, fraction)
    guesses = (predicted + own[groups]).clip(0, 1)
    drawn = _Sample(outcomes.sampled | outcomes.unanswered, groups, draws)
    reaches = outcomes.unanswered[:, None] * [guesses, 1 - guesses]
    below, above = np.nan_to_num([drawn.mean(reach) for reach in reaches])
    # Predictions alone cannot rule out 0 or 1: that takes an answer.
    low[(least == 0) | (audit.sizes == 0)] = 0
    high[(most == 1) | (audit.sizes == 0)] = 1
    low, high = np.clip([low - below, high + above], least, most)
    influence += items.influence(predicted)
    n = audit.n_prompts
    return Means(estimate, direct, low, high, variance, n, influence, below, above, 0 * below)


def interval(
    mean: np.ndarray, variance: np.ndarray, n: np.ndarray, step: float, fraction: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ends for a mean of n draws that cover this fraction of the items.

    It is Wilson's interval for as many plain answers as the draws are worth (Korn and Graubard,
    1998), widened to the normal one where the noise of the predictions reaches further.
    """
    unseen = np.maximum(1 - fraction, 1e-12)
    # One more mistake keeps a sample that has none from claiming certainty.
    cautious = student_widening(n - 1) ** 2 * variance + (step / np.maximum(n, 1)) ** 2 + 1e-18
    low, high = wilson_interval(mean, np.maximum(n, mean * (1 - mean) / cautious) / unseen)
    reach = Z * np.sqrt(variance * unseen)
    return np.clip(mean - reach, 0, low), np.clip(mean + reach, high, 1)


def joint_error(
    items: np.ndarray, n: np.ndarray, m: np.ndarray, workers: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The standard error from n prompts and m workers, and its degrees of freedom.

    The variances from the items and from the workers both hold the noise, which must count once.
    The rule is Satterthwaite's, which squares each part's share. Two workers too often look alike
    by chance, so there we take the root of theirs.
    """
    variance = items + (workers - noise).clip(0) + 1e-18
    of_workers = (workers / variance).clip(max=1) ** ((m - 1) ** 2 / 2).clip(0.5, 2)
    freedom = 1 / (of_workers / (m - 1).clip(1) + (items / variance) ** 2 / (n - 1).clip(1) + 1e-9)
    return np.sqrt(variance), freedom.clip(np.minimum(n, m).clip(2) - 1)


def _opinion(outcomes: Outcomes, items: "_Sample", prompts: np.ndarray) -> Means:
    is_open = np.isnan(outcomes.answers)
    values = np.where(is_open, outcomes.opinion, outcomes.answers)
    mean, influence, n = items.mean(values).clip(0, 1), items.influence(values), items.n_prompts
    variance = items.variance(influence)
    low, high = interval(mean, variance, n, outcomes.step, np.zeros(1))
    for k, (m, *parts) in enumerate(outcomes.worker_influence(items.groups, prompts)):
        error, freedom = joint_error(variance[:, k], n[:, 0], m, *((p**2).sum(0) for p in parts))
        ends = mean[:, k] + special.stdtrit(freedom, [[0.025], [0.975]]) * error
        low[:, k], high[:, k] = ends[0].clip(0, low[:, k]), ends[1].clip(high[:, k], 1)
    # On few items, the model's line between the classes strays from the majority's by chance.
    moved = items.mean(is_open * outcomes.to_majority) * FEW_ITEMS / (FEW_ITEMS + items.sizes)
    low, high = np.clip([low + moved.clip(max=0), high + moved.clip(0)], 0, 1)
    return Means(mean, mean, low, high, variance, n, influence, 0 * moved, 0 * moved, moved)


def _stretched(outcomes: Outcomes) -> np.ndarray:
    """The predictions times their least-squares slope on the audit, which serves every class."""
    counted = outcomes.predicted[outcomes.counted]
    sample = outcomes.predicted[outcomes.sampled]
    spread = sample - sample.mean(axis=0)
    prior = PRIOR_ANSWERS * counted.var(axis=0).sum() + 1e-12
    slope = np.vdot(spread, outcomes.answers[outcomes.sampled]) + prior
    slope /= np.vdot(spread, spread) + prior
    return counted.mean(axis=0) + max(slope, 0) * (outcomes.predicted - counted.mean(axis=0))


def _shared_error(outcomes: Outcomes, errors: np.ndarray, n_prompts: int) -> np.ndarray:
    """The audit's mean error, drawn toward the panel's opinion unless that is plainly far off."""
    audited = outcomes.predicted[outcomes.counted].mean(axis=0) + errors.mean(axis=0)
    gap = np.nanmean(outcomes.opinion, axis=0) - audited
    beyond_chance = max(np.abs(gap).max() ** 2 - outcomes.step**2 / n_prompts, 0)
    worth = PRIOR_ANSWERS / (1 + beyond_chance / (LARGE_BIAS * outcomes.step) ** 2)
    return errors.mean(axis=0) + gap * worth / (n_prompts + worth)


def _own_weight(errors: np.ndarray, own: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """n τ² / (n τ² + σ²), with τ² the errors' variance between groups and σ² that within them.

    τ² counts only what lies two standard deviations beyond chance, or noise would reorder groups.
    """
    n = len(errors)
    freedom = np.count_nonzero(sizes) - 1
    if n == freedom + 1:
        return np.zeros(sizes.shape)
    between = (sizes * (own - errors.mean(axis=0)) ** 2).sum()
    within = (n * errors.var(axis=0).sum() - between) / (n - freedom - 1)
    by_chance = (freedom + 2 * np.sqrt(2 * freedom)) * within
    tau_squared = max(between - by_chance, 0) / max(n - (sizes**2).sum() / n, 1)
    return sizes * tau_squared / (sizes * tau_squared + within + 1e-12)


class _Sample:
    """Some of the items, by group. Those that share a prompt were drawn together."""

    def __init__(self, rows: np.ndarray, groups: np.ndarray, prompts: np.ndarray) -> None:
        n_groups = groups.max() + 1
        self.rows, self.groups = rows, groups
        keys, cells = np.unique((prompts * np.int64(n_groups) + groups)[rows], return_inverse=True)
        self.by_cell = adder(cells, len(keys), rows)
        self.by_group = adder(keys % n_groups, n_groups)
        self.sizes = np.bincount(groups[rows], minlength=n_groups)[:, None]
        self.n_prompts = self.by_group.sum(axis=1)[:, None]

    def mean(self, values: np.ndarray) -> np.ndarray:
        totals = self.by_group @ (self.by_cell @ values)
        return totals / np.where(self.sizes > 0, self.sizes, np.nan)

    def influence(self, values: np.ndarray) -> np.ndarray:
        scale = np.sqrt(self.n_prompts / (self.n_prompts - 1).clip(1)) / self.sizes.clip(1)
        influence = values - self.mean(values).take(self.groups, axis=0)
        influence *= scale.take(self.groups, axis=0)
        influence[~self.rows] = 0
        return influence

    def variance(self, influence: np.ndarray) -> np.ndarray:
        """That of a cluster sample: the sum over the prompts of their squared influence."""
        return self.by_group @ (self.by_cell @ influence) ** 2
