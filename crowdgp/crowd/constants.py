"""The constants of CrowdGP that were chosen from data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """notebooks/crowdgp-constants.ipynb chooses these, and scores them on held-out families."""

    caution_power: float = 3.0  # slight dependence softens probabilities before it moves labels
    vote_weight: float = 0.3  # λ: the plain vote's share of the evidence, at dependence 1
    full_lean: float = 0.2  # the lean at which the class shares are the votes' own
    least_correlation: float = 0.2  # ρ between two votes on an item, at dependence 0
    added_correlation: float = 0.6  # and what dependence 1 adds
    answer_freedom: float = 1.0  # scales the priors of the recalibration
    accuracy_error: float = 0.06  # the standard deviation of the model's error, at dependence 1


FITTED = Constants()
