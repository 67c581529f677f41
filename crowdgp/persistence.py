"""Saving fitted models without pickle: loading a file runs none of its contents."""

import copy
import json
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from crowdgp.base import CrowdEstimator
from crowdgp.files import atomic_path

FORMAT_VERSION = 1
# These names and their fields are the stored format. Changing one needs a migration.
TRUSTED = [
    "crowdgp.baselines.exact.ExactPosterior",
    "crowdgp.baselines.linear.Raykar",
    "crowdgp.baselines.linear.Yan",
    "crowdgp.baselines.rodrigues.Rodrigues",
    "crowdgp.baselines.variational.GPMV",
    "crowdgp.baselines.variational.VGPCR",
    "crowdgp.baselines.voting.DawidSkene",
    "crowdgp.baselines.voting.MajorityVote",
    "crowdgp.crowd.basis.Basis",
    "crowdgp.crowd.basis.View",
    "crowdgp.crowd.link.Link",
    "crowdgp.crowd.predictor.Predictor",
    "crowdgp.crowd.estimators.CrowdClassifier",
    "crowdgp.crowd.estimators.CrowdGP",
    "crowdgp.crowd.out_of_fold.Committee",
    "crowdgp.crowd.regression.Regression",
    "crowdgp.compute.inputs.Inputs",
    "crowdgp.ircm.estimator.IRCM",
    "crowdgp.fourier.latent.FourierPosterior",
    "crowdgp.fourier.models.RFFGPCR",
    "crowdgp.fourier.models.VFFGPCR",
    "numpy.dtype",
]
_TABLE = "__pandas__"


def save_model(model: CrowdEstimator | Pipeline, path: str | Path) -> None:
    """Write a fitted model, or a Pipeline that ends in one."""
    from skops import io  # slow to import

    stored = {
        "format": FORMAT_VERSION,
        "crowdgp": version("crowdgp"),
        "model": _convert(model, _pack),
    }
    data = io.dumps(stored, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    if strangers := sorted(set(io.get_untrusted_types(data=data)) - set(TRUSTED)):
        raise ValueError(
            f"The model holds {', '.join(strangers)}, which load_model does not trust."
        )
    with atomic_path(path) as partial:
        partial.write_bytes(data)


def load_model(path: str | Path) -> Any:
    from skops import io
    from skops.io.exceptions import UntrustedTypesFoundException

    data = Path(path).read_bytes()
    try:
        stored = io.loads(data, trusted=TRUSTED)
        found, writer = int(stored["format"]), stored["crowdgp"]
        if found <= FORMAT_VERSION:
            return _convert(stored["model"], _unpack)
    except UntrustedTypesFoundException as error:
        raise ValueError(
            f"{path} holds types that this version does not trust, so it was not loaded. If a "
            f"newer crowdgp wrote it, upgrade. {str(error).splitlines()[0]}"
        ) from error
    except Exception as error:  # a damaged archive can fail in any layer
        raise ValueError(f"{path} is damaged, or is not a crowdgp model.") from error
    raise ValueError(
        f"{path} has the newer format {found}, from crowdgp {writer}. This version reads up to "
        f"format {FORMAT_VERSION}: upgrade crowdgp."
    )


def _convert(model: Any, change: Any) -> Any:
    """A shallow copy of the model with `change` applied to its attributes."""
    if not isinstance(model, CrowdEstimator | Pipeline):
        raise TypeError(f"Expected a crowdgp model or a Pipeline, not {type(model).__name__}.")
    converted = copy.copy(model)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        converted.steps = [*model.steps[:-1], (name, _convert(last, change))]
    else:
        converted.__dict__.update(change(vars(model)))
    return converted


def _pack(value: Any) -> Any:
    """pandas objects as plain arrays, so that the file does not depend on pandas' internals."""
    if isinstance(value, pd.DataFrame):
        columns = [_pack(value.iloc[:, at].to_numpy()) for at in range(value.shape[1])]
        return {
            _TABLE: "frame",
            "index": _pack(value.index),
            "names": _pack(value.columns),
            "values": columns,
        }
    if isinstance(value, pd.Series):
        return {
            _TABLE: "series",
            "index": _pack(value.index),
            "name": value.name,
            "values": _pack(value.to_numpy()),
        }
    if isinstance(value, pd.Index):
        return {_TABLE: "index", "name": value.name, "values": _pack(value.to_numpy())}
    if isinstance(value, np.ndarray) and value.dtype == object:
        # As one JSON text: skops would store a million ids as a million nodes.
        return {
            _TABLE: "objects",
            "values": np.frombuffer(json.dumps(value.tolist()).encode(), np.uint8),
        }
    return _each(value, _pack)


def _unpack(value: Any) -> Any:
    value = _each(value, _unpack)
    kind = value.get(_TABLE) if isinstance(value, dict) else None
    if kind == "frame":
        return pd.DataFrame(dict(enumerate(value["values"])), value["index"]).set_axis(
            value["names"], axis=1
        )
    if kind == "series":
        return pd.Series(value["values"], value["index"], name=value["name"])
    if kind == "index":
        return pd.Index(value["values"], name=value["name"])
    if kind == "objects":
        return np.array(json.loads(value["values"].tobytes()), dtype=object)
    return value


def _each(value: Any, change: Any) -> Any:
    if type(value) is dict:
        return {name: change(part) for name, part in value.items()}
    return [change(part) for part in value] if type(value) is list else value
