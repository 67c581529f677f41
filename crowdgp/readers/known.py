"""Known answers, from a column beside the votes or from a file of their own."""

from collections.abc import Sequence

import pandas as pd

from crowdgp.readers import labels
from crowdgp.readers.parts import Options
from crowdgp.votes.ids import preview


def settle_known(
    given: pd.DataFrame, classes: Sequence[str], options: Options, notes: list[str]
) -> pd.Series:
    """Each task's answer, spelt as its class. Where `given` has several, their majority stands."""
    given = given[(given["gold"] != "") & (given["task"] != "")]
    if given.empty:
        return given.set_index("task")["gold"]
    given = given.drop_duplicates() if "worker" in given else given
    ticked = labels.ticks(given["gold"].unique(), options, classes)
    answers = given.set_index("task")["gold"].astype(object).map(ticked).explode().dropna()
    answers = answers.map(labels.common_classes(answers, classes))
    unvoted = set(answers) - set(classes)
    absent = labels.no_answers(unvoted | set(classes), options) & unvoted
    absent |= {label for label in unvoted if labels.key(label) in labels.MARKS}
    if n_absent := answers.isin(absent).sum():
        notes.append(f"Left out {n_absent:,} known answers that say {preview(sorted(absent))}.")
    counts = answers[~answers.isin(absent)].reset_index().value_counts(sort=False)
    top = counts[counts == counts.groupby("task").transform("max")].index.to_frame(index=False)
    tied = top["task"].duplicated(keep=False)
    if len(disputed := top["task"][tied].unique()):
        notes.append(f"Left out {len(disputed):,} disputed known answers: {preview(disputed)}.")
    return top[~tied].set_index("task")["gold"].astype(str)


def strange_answers(gold: pd.Series, classes: Sequence[str]) -> str | None:
    """What is wrong with known answers that have no class in common with the votes."""
    if len(gold) == 0 or len(classes) < 2 or gold.isin(classes).any():
        return None
    return (
        f"The known answers ({preview(gold.unique())}) share no class with the votes "
        f"({preview(classes)}). Spell them alike"
    )
