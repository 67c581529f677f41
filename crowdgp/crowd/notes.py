"""What the user is told of a fit: what it could not know, and what it assumed."""

from crowdgp.votes import Annotations, preview


def warnings_about(y: Annotations, has_features: bool, n_checked: int) -> list[str]:
    """What these votes cannot identify."""
    if len(y.classes) == 1:
        return [f"Every vote is for {preview(y.classes)}, so there is nothing to tell apart."]
    if n_checked or y.matrix.sum(axis=1).max() > 1.5:
        return []
    source = "the features and the prior" if has_features else "the prior"
    return [
        "No item was labelled by two workers, so the workers' accuracy cannot be identified from "
        f"the votes. It rests on {source}. Add overlap, or an audit of a random sample."
    ]


def assumptions(y: Annotations, n_gold: int, n_audit: int, n_review: int) -> list[str]:
    notes = {
        f"The gold answers ({n_gold:,}) are held fixed. They may have been chosen in any way, so "
        "they measure nothing. If they are a random sample, pass them as `audit=`.": n_gold,
        f"The reviews ({n_review:,}) are taken as all the items that were checked, right or wrong, "
        "so they recalibrate every label. Corrections alone belong in `gold=`.": n_review,
        f"The audit's answers ({n_audit:,}) are taken as a random sample, so they recalibrate "
        "every label and every worker's accuracy.": n_audit,
        "An error that all the workers share leaves no trace in the votes, and the workers' "
        "intervals may miss it. Only an audit can show it.": not (n_audit or y.anonymous),
    }
    return [note for note, applies in notes.items() if applies]
