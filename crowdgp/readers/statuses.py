"""Columns that say whether a row counts. Each function gives the reason it does not, or ""."""

import pandas as pd

from crowdgp.readers.cells import recoded
from crowdgp.readers.columns import called, plain
from crowdgp.readers.labels import class_key, key

STATUS = "(assignment|annotation|review|submission|approval|vote)?(status|state)|(is)?rejected"
NO_VOTE = {"rejected", "expired", "discarded", "draft", "cancelled", "canceled", "deleted"}


def not_accepted(statuses: pd.Series) -> pd.Series:
    """For a platform, whose statuses of a good answer are all known."""
    status = recoded(statuses, key)
    return status.mask(status.isin(["submitted", "approved", "accepted"]), "")


def rejections(cells: pd.DataFrame, names: list[str]) -> pd.Series | None:
    """For any other table, if one of these columns is a status that plainly says so."""
    for name in called(names, STATUS):
        reasons = {status: status for status in NO_VOTE}
        if "rejected" in plain(name):
            reasons |= dict.fromkeys(["1", "yes", "y", "x"], "rejected")
        left_out = recoded(cells[name], class_key).map(reasons).fillna("")
        if (left_out != "").any():
            return left_out
    return None
