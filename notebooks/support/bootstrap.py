"""A method's scores on all the items, and on resamples that are the same for every method."""

import numpy as np
import pandas as pd

from crowdgp.analysis.evaluation import accuracy
from support.metrics import auc, calibration_error, log_loss, reliability

MEASURES = {"accuracy": accuracy, "log loss": log_loss, "ECE": calibration_error}


def resampled_scores(
    stage: str, probas: np.ndarray, truth: np.ndarray, resamples: int
) -> pd.DataFrame:
    """Columns measure, resample and value. Resample 0 is the items that have truth, once each."""
    known = np.flatnonzero(truth >= 0)
    rng = np.random.default_rng(0)
    samples = [known, *(rng.choice(known, len(known)) for _ in range(resamples))]
    measures = MEASURES | ({"AUC": auc} if stage == "test" else {})
    rows = [
        (f"{stage} {title}", resample, measure(probas[items], truth[items]))
        for title, measure in measures.items()
        for resample, items in enumerate(samples)
    ]
    return pd.DataFrame(rows, columns=["measure", "resample", "value"])


def reliability_rows(probas: np.ndarray, truth: np.ndarray) -> pd.DataFrame:
    """For each bin of confidence, the share that is right as `value`."""
    confidence, right, items = reliability(probas[truth >= 0], truth[truth >= 0])
    bins = {"value": right, "confidence": confidence, "items": items}
    return pd.DataFrame({"measure": "reliability", "resample": 0, **bins})
