"""What several platforms say of an answer."""

import pandas as pd

from crowdgp.readers.cells import recoded
from crowdgp.readers.labels import key


def not_accepted(statuses: pd.Series) -> pd.Series:
    """The reason that each row is no vote, or "". The statuses of a good answer are all known."""
    status = recoded(statuses, key)
    return status.mask(status.isin(["submitted", "approved", "accepted"]), "")
