"""The constants of CrowdGP that were chosen from data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """notebooks/crowdgp-constants.ipynb chooses these, and scores them on held-out families."""

    vote_weight: float = 0.3  # λ: the plain vote's share of the evidence, at full caution
    full_lean: float = 0.2  # the lean at which the class shares are the votes' own
    least_softening: float = 0.5  # of the evidence of many votes, at dependence 0
    added_softening: float = 3.5  # and what dependence 1 adds
    accuracy_error: float = 0.09  # the standard deviation of the model's error, at dependence 1
    hidden_errors: float = 2.25  # that thin votes may hide, for each of the better workers' errors
    answer_freedom: float = 1.4  # scales the priors of the recalibration


FITTED = Constants()
