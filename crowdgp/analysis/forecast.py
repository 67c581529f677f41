"""What an audit would buy."""

import numpy as np
import pandas as pd

from crowdgp.analysis.evaluation import Model, answers_of
from crowdgp.analysis.groups import Groups, group_codes, prompt_codes
from crowdgp.analysis.means import PRIOR_ANSWERS, group_means, interval, one_outcome
from crowdgp.votes.matching import Annotations, Answers, Scores, Votes, votes_of

# The experiment share-intervals measures this on the public sets, and a test holds it to that.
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
    """The margins of error after so many further answers, on items that are drawn one by one.

    The answers so far keep the variance and the number of draws of the interval that is shown.
    For the further ones, they outweigh the model's own expectations as they grow in number.
    """
    y = answers_of(model, y, Annotations, Scores)
    outcomes = one_outcome(model, y, label, None, audit)
    counted, sampled = outcomes.counted, outcomes.sampled
    n_groups = np.count_nonzero(np.bincount(group_codes(votes_of(y), by)[0][counted]))
    more = np.setdiff1d(np.clip(sizes, 0, counted.sum() - sampled.sum()), 0)
    n = sampled.sum() + more

    predicted = outcomes.predicted[counted]
    moments = np.array([predicted.mean(), predicted.var() + outcomes.doubt, outcomes.doubt])
    so_far, draws = 0.0, more
    if sampled.any():
        shown = group_means(outcomes, np.zeros(len(y), int), prompt_codes(votes_of(y), paired_by))
        so_far, draws = sampled.sum() ** 2 * shown.variance.item(), shown.n_draws.item() + more
        answers = outcomes.answers[sampled]
        seen = [answers.mean(), answers.var(), (answers - outcomes.predicted[sampled]).var()]
        moments = np.average([moments, seen], axis=0, weights=[PRIOR_ANSWERS, len(answers)])
    mean, total, unexplained = moments[0], moments[1], moments[1:].min()

    def margin(variance: np.ndarray, draws: np.ndarray) -> np.ndarray:
        low, high = interval(mean, variance, draws, outcomes.step, n / counted.sum())
        return outcomes.span * (high - low) / 2

    likely, worst = margin((so_far + np.outer([unexplained, total], more)) / n**2, draws)
    table = pd.DataFrame({"answers": more, "margin": likely, "worst_margin": worst})
    in_group = margin(unexplained * n_groups / n, n / n_groups)
    return table.assign(group_margin=np.nan if by is None else in_group)
