"""Sizes past which a table of votes is refused."""

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import preview

MAX_CLASSES = 1_000
MAX_CELLS = 50_000_000  # of one table of floats


def check_size(y: Annotations) -> None:
    """Refuse, before any large allocation, what is nearly always a misread column."""
    n_classes = len(y.classes)
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"The votes have {n_classes:,} different labels, such as {preview(y.classes, 3)}; the "
            f"limit is {MAX_CLASSES:,}. Is the label column free text or an id?"
        )
    for name, count in [("items", len(y)), ("workers", len(y.workers))]:
        if count * (n_classes - 2) > MAX_CELLS:
            raise ValueError(
                f"{count:,} {name} and {n_classes:,} classes are too many: {name} x classes must "
                f"stay under {MAX_CELLS:,}. Is the label column free text or an id?"
            )


def check_confusions_fit(y: Annotations, model: str) -> None:
    """For a model that holds a whole confusion matrix for each worker."""
    if len(y.workers) * len(y.classes) ** 2 > MAX_CELLS:
        raise ValueError(
            f"{len(y.workers):,} workers and {len(y.classes):,} classes are too many for {model}: "
            f"workers x classes² must stay under {MAX_CELLS:,}. Use CrowdGP, unless the label "
            "column is free text or an id."
        )
