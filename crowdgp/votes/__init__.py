"""The containers of each kind of answer, and the way to them from what a user passes."""

from typing import Any

import pandas as pd

from crowdgp.votes.annotations import Annotations, tally
from crowdgp.votes.comparisons import Comparisons
from crowdgp.votes.ids import as_pandas, as_text, blamed_on, encode, locate, positions, preview
from crowdgp.votes.job import KNOWN, Job
from crowdgp.votes.questions import Questions
from crowdgp.votes.scores import Scores, as_scores
from crowdgp.votes.sorting import as_numbers, best_classes, class_values, median_classes

ADVICE = {
    Annotations: "For classes, fit CrowdGP and call class_shares.",
    Questions: "For several questions, fit EachQuestion and call make_report, or take one question "
    "as y[name], with its model in models_[name].",
    Scores: "For scores, fit CrowdScores, and read its scores_ or call mean_ratings.",
    Comparisons: "For comparisons, fit CrowdRanking, and read its ranking_ and annotators_ or call "
    "its next_pairs.",
}


def as_container(y: Any, *kinds: Any) -> Any:
    """`y`, if it is of one of these kinds. A long table becomes the first."""
    if isinstance(y := as_pandas(y), pd.DataFrame):
        is_rubric = {"task", "question"} <= {*y} and y.groupby("task").question.nunique().max() > 1
        y = (Questions if is_rubric else kinds[0]).from_frame(y)
    y = Scores(y) if kinds == (Scores,) and isinstance(y, Annotations) else y
    check_kind(type(y), kinds)
    return y


def check_kind(given: type, kinds: tuple) -> None:
    if given not in kinds:
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"This needs {wanted}, not {given.__name__}. {ADVICE.get(given, '')}")


def are_votes(y: Any) -> bool:
    """Whether it is a container or a table of several columns, and not one annotator's labels."""
    y = as_pandas(y)
    return type(y) in ADVICE or (isinstance(y, pd.DataFrame) and y.shape[1] > 1)


def fit_inputs(X: Any, y: Any, kind: type) -> tuple[Any, Any]:
    """The features and the container, from `fit(X, y)` or `fit(y)`."""
    return (None, as_container(X, kind)) if y is None else (X, as_container(y, kind))
