"""Every chosen number in the model of the votes, and in its update by an audit.

docs/model.md has the equations, and the experiment crowdgp-terms shows what each term buys.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """Each number, with its reason.

    Attributes
    ----------
    prior_accuracy
        A crowd about which nothing is known is right three times in four.
    prior_votes
        The votes that a prior counts for: few, so that an expert stands out early. A worker's prior
        counts for the square or the cube of this, if that predicts the votes better.
    prior_items
        The items that the whole project's class shares count for in the shares of a part of it.
    pair_weight
        The weight of the agreeing pairs in the class shares. Without them the shares drift on thin
        votes, and with them alone the workers' missed positives are never made up for.
    half_correlation
        The correlation of errors at which the dependence is one half. Independent simulated workers
        stay below it, and most public crowds are several times above it.
    pooling
        The plain vote's weight at dependence 1. Less lets hard items pass for a rare class.
    softening, dependent_softening
        The design effect's slope. It is above zero at dependence 0, since an error that most of an
        item's voters share cannot be told from the class.
    tail
        Beyond these nats, log odds grow as their logarithm: some items mislead everyone.
    vote_weight
        The weight of an item's own vote shares in its probabilities. The matrices may be wrong, so
        without answers they make no label near certain against its votes.
    tolerance, max_iter
        EM stops once an item's probabilities move by this much on average, which is far less than
        their error. The limit only bounds the time.
    accuracy_error
        The error in a worker's accuracy that no more votes would mend, at dependence 1. It is the
        standard deviation at which 95% intervals cover about nine in ten workers of public crowds.
    slope_sd, offset_sd, weight_sd
        The audit's prior standard deviations: of the slopes; of each class's offset; and of each
        worker's weight and the map from votes to classes. Three answers then move little, ten move
        the line between two classes, and a hundred can rename a class.
    """

    prior_accuracy: float = 0.75
    prior_votes: float = 4.0
    prior_items: float = 20.0
    pair_weight: float = 0.2
    half_correlation: float = 0.01
    pooling: float = 0.75
    softening: float = 0.7
    dependent_softening: float = 1.0
    tail: float = 12.0
    vote_weight: float = 0.1
    tolerance: float = 2e-3
    max_iter: int = 200
    accuracy_error: float = 0.09
    slope_sd: float = 0.25
    offset_sd: float = 0.3
    weight_sd: float = 0.7


DEFAULTS = Constants()
