"""Sizes past which a table of votes is refused."""

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import preview

MAX_CLASSES = 1_000
MAX_CONFUSION_CELLS = 50_000_000  # workers x classes², and items x classes


def check_size(y: Annotations) -> None:
    """Refuse, before any large allocation, what is nearly always a misread column."""
    n_classes, n_workers = len(y.classes), len(y.workers)
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"The votes have {n_classes:,} different labels, such as {preview(y.classes, 3)}; the "
            f"limit is {MAX_CLASSES:,}. Is the label column free text or an id?"
        )
    if max(n_workers * n_classes**2, len(y) * (n_classes - 2)) > MAX_CONFUSION_CELLS:
        raise ValueError(
            f"{len(y):,} items, {n_workers:,} workers and {n_classes:,} classes are too many: "
            f"workers x classes² and items x classes must each stay under "
            f"{MAX_CONFUSION_CELLS:,}. Is the label column free text or an id?"
        )
