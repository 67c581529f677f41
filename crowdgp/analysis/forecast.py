"""What an audit would buy."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from crowdgp.analysis.evaluation import by_item, fitted_model
from crowdgp.analysis.groups import Groups, group_codes, prompt_codes
from crowdgp.analysis.means import PRIOR_ANSWERS, interval
from crowdgp.analysis.outcomes import Outcomes, Votes
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.known_answers import Answers, votes_of

# notebooks/share-intervals.ipynb measures these on the public sets, and a test holds them to it.
TYPICAL_ERROR = 0.09  # of the panel's opinion of the commonest class's share
WRONG_LABELS_MENDED = {0: 0.0, 20: 0.12, 100: 0.18, 300: 0.2}  # by an audit of so many answers


def audit_forecast(
    model: BaseEstimator,
    y: Votes,
    label: object = None,
    by: Groups = None,
    paired_by: Groups = None,
    audit: Answers = None,
    sizes: tuple[int, ...] = (20, 100, 300),
) -> pd.DataFrame:
    """For so many further `answers`, the margins of error and the rise in the labels' accuracy.

    `margin` is how far the interval of the share or mean would reach, going by the audit so far
    and the model's doubts. `group_margin` is that of an average group. `worst_margin` holds if the
    votes are no help, and the items of a prompt are all alike. `label_gain` is what is typical.
    """
    model, votes = fitted_model(model), votes_of(y)
    outcomes = Outcomes.of(model, y, label, None, audit)
    counted, sampled = outcomes.counted, outcomes.sampled
    n_items, n_done = counted.sum(), sampled.sum()
    n_groups = len(np.unique(group_codes(votes, by)[0][counted]))
    per_prompt = n_items / len(np.unique(prompt_codes(votes, paired_by)[counted]))
    more = (np.ceil(np.array(sizes) / per_prompt) * per_prompt).round().astype(int)
    more = np.setdiff1d(more.clip(0, n_items - n_done), 0)
    n = n_done + more

    def blended(seen: np.ndarray, expected: float) -> float:
        return (seen[sampled].sum() + PRIOR_ANSWERS * expected) / (n_done + PRIOR_ANSWERS)

    answers, predicted = outcomes.answers, outcomes.predicted
    doubt = np.nanmean(outcomes.doubt[counted])
    mean = blended(answers, predicted[counted].mean())
    total = blended((answers - mean) ** 2, predicted[counted].var() + doubt)
    unexplained = min(blended((answers - predicted) ** 2, doubt), total)

    def margin(variance: float, draws: np.ndarray) -> np.ndarray:
        low, high, _ = interval(np.array(mean), variance / draws, draws, outcomes.step, n / n_items)
        return outcomes.span * (high - low) / 2

    gain = np.full(len(n), np.nan)
    if isinstance(y, Annotations) and has_fit_parameter(model, "audit"):
        wrong = 1 - by_item(model.results().probas, y).to_numpy()[counted].max(axis=1).mean()
        mended = np.interp(
            [n_done, *n], list(WRONG_LABELS_MENDED), list(WRONG_LABELS_MENDED.values())
        )
        gain = wrong * (mended[1:] - mended[0]) / (1 - mended[0])
    return pd.DataFrame(
        {
            "answers": more,
            "margin": margin(unexplained, n),
            "worst_margin": margin(total, n / per_prompt),
            "group_margin": np.nan if by is None else margin(unexplained, n / n_groups),
            "label_gain": gain,
        }
    )
