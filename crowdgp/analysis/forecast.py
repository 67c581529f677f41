"""What an audit would buy."""

import numpy as np
import pandas as pd

from crowdgp.analysis.evaluation import Model
from crowdgp.analysis.groups import Groups, group_codes, prompt_codes
from crowdgp.analysis.means import PRIOR_ANSWERS, group_means, interval, one_outcome
from crowdgp.votes.matching import Answers, Votes, votes_of

# notebooks/share-intervals.ipynb measures this on the public sets, and a test holds it to that.
TYPICAL_ERROR = 0.09  # of the panel's opinion of the commonest class's share


def audit_forecast(
    model: Model,
    y: Votes,
    label: object = None,
    by: Groups = None,
    paired_by: Groups = None,
    audit: Answers = None,
    sizes: tuple[int, ...] = (20, 100, 300),
) -> pd.DataFrame:
    """The margins of error after so many further answers, on items drawn one by one."""
    outcomes = one_outcome(model, y, label, None, audit)
    counted, sampled = outcomes.counted, outcomes.sampled
    prompts = prompt_codes(votes_of(y), paired_by)
    more = np.setdiff1d(np.clip(sizes, 0, counted.sum() - sampled.sum()), 0)

    # The audit so far outweighs the model's own expectations as it grows.
    predicted = outcomes.predicted[counted]
    moments = np.array([predicted.mean(), predicted.var() + outcomes.doubt, outcomes.doubt])
    if sampled.any():
        answers = outcomes.answers[sampled]
        seen = [answers.mean(), answers.var(), (answers - outcomes.predicted[sampled]).var()]
        moments = np.average([moments, seen], axis=0, weights=[PRIOR_ANSWERS, len(answers)])
    mean, total, unexplained = moments

    def margin(variance: float, by: Groups) -> np.ndarray:
        """For an average group, whose answers so far keep the variance that its interval has."""
        groups, _ = group_codes(votes_of(y), by)
        means, n_groups = group_means(outcomes, groups, prompts), len(np.unique(groups[counted]))
        so_far, added = sampled.sum() / n_groups, more / n_groups
        squares = np.nansum(np.bincount(groups, sampled)[:, None] ** 2 * means.variance) / n_groups
        variance = (squares + added * min(variance, total)) / (so_far + added) ** 2
        n_draws = added + sampled.any() * means.n_draws.sum() / n_groups
        fraction = (sampled.sum() + more) / counted.sum()
        low, high = interval(mean, variance, n_draws, outcomes.step, fraction)
        return outcomes.span * (high - low) / 2

    table = pd.DataFrame({"answers": more, "margin": margin(unexplained, None)})
    table["worst_margin"] = margin(total, None)
    table["group_margin"] = np.nan if by is None else margin(unexplained, by)
    return table
