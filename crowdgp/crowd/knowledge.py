"""What the user knows going in, and what they are told that the fit could not know."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions, preview

ClassPrior: TypeAlias = Mapping[object, float] | pd.Series | Sequence[float] | None


def class_prior_array(prior: ClassPrior, classes: np.ndarray) -> np.ndarray:
    """A share for each class, NaN where the user gave none."""
    shares = np.full(len(classes), np.nan)
    if prior is None:
        return shares
    given = pd.Series(prior, dtype=float)
    if not isinstance(prior, Mapping | pd.Series):
        if len(given) != len(classes):
            raise ValueError(f"`class_prior=` needs a share for each of {preview(classes)}.")
        given.index = pd.Index(classes)
    at = positions(given.index, classes)
    if (at < 0).any():
        strangers = preview(given.index[at < 0])
        raise ValueError(f"`class_prior=` names {strangers}, not among {preview(classes)}.")
    shares[at] = given
    adds_up = given.sum() < 1 if len(given) < len(classes) else abs(given.sum() - 1) < 0.015
    if not (adds_up and (given > 0).all()):
        raise ValueError(
            "`class_prior=` needs positive shares that add up to 1, or to less if some classes "
            f"are left out, not {given.to_dict()}."
        )
    return shares


def caveats(y: Annotations, has_features: bool, has_sample: bool) -> list[str]:
    """What these votes cannot identify."""
    if len(y.classes) == 1:
        return [f"Every vote is for {preview(y.classes)}, so there is nothing to tell apart."]
    if has_sample or y.matrix.sum(axis=1).max() > 1.5:
        return []
    source = "the features and the prior" if has_features else "the prior"
    return [
        "No item was labelled by two workers, so the workers' accuracy cannot be identified from "
        f"the votes. It rests on {source}. Add overlap or a random sample of known answers."
    ]


def assumptions(y: Annotations, probas: np.ndarray, known: np.ndarray, random: bool) -> list[str]:
    """What was assumed of the known answers and the intervals. `probas` did not see the answers."""
    answers, claims = known[known >= 0], probas[known >= 0]
    notes = []
    if random:
        notes.append(
            f"The known answers ({len(answers):,}) look like a random sample, so they recalibrate "
            "every label and every worker's accuracy."
        )
        right, claimed = (claims.argmax(axis=1) == answers).mean(), claims.max(axis=1).mean()
        if claimed - right > max(0.1, 3 * np.sqrt(claimed * (1 - claimed) / len(answers))):
            notes.append(
                f"The known answers contradict the crowd: its labels match {right:.0%} of them, "
                f"where the votes suggest {claimed:.0%}. The answers were believed."
            )
        return notes
    if len(answers):
        n_against = (claims.argmax(axis=1) != answers).sum()
        notes.append(
            f"The known answers ({len(answers):,}) look picked, as corrections, doubtful items or "
            f"one class would be, with {n_against:,} against the crowd's label. They are held "
            "fixed, but they neither recalibrate the other labels nor measure their accuracy."
        )
    if not y.anonymous:
        notes.append(
            "The workers' intervals assume that the crowd as a whole is right about as often as "
            "public crowds are. An error that everyone shares leaves no trace in the votes; only "
            "a random sample of known answers can show it."
        )
    return notes
