"""The practitioner's job, shared by the command line and notebooks/your-own-data.ipynb."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from crowdgp.analysis.evaluation import cross_validate_on_gold
from crowdgp.baselines import GPMV, VGPCR, DawidSkene, MajorityVote, Raykar, Rodrigues, Yan
from crowdgp.crowd.estimators import CrowdGP
from crowdgp.fourier.models import RFFGPCR, VFFGPCR
from crowdgp.ircm.estimator import IRCM
from crowdgp.project.inputs import Project
from crowdgp.readers import read_features
from crowdgp.text import TextFeatures

MODELS = {
    "crowdgp": CrowdGP,
    "rff": RFFGPCR,
    "vff": VFFGPCR,
    "ircm": IRCM,
    "vgpcr": VGPCR,
    "gp-mv": GPMV,
    "rodrigues": Rodrigues,
    "raykar": Raykar,
    "yan": Yan,
    "dawid-skene": DawidSkene,
    "majority-vote": MajorityVote,
}


@dataclass(frozen=True)
class Result:
    project: Project
    model: Any
    predictor: Any  # the model, behind its text pipeline if it has one
    check: dict[str, float] | None  # cross-validated accuracy on the known answers


def fit_project(
    project: Project, model_name: str = "crowdgp", say: Callable[[str], None] = print
) -> Result:
    if model_name not in MODELS:
        raise ValueError(f"There is no model {model_name!r}. Choose from {', '.join(MODELS)}.")
    model = MODELS[model_name]()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    X, words = project.features, None
    if X is not None and not pd.api.types.is_numeric_dtype(X.iloc[:, 0]):
        words = TextFeatures(X.columns[0])
        X = words.fit_transform(X)
    takes_gold = has_fit_parameter(model, "gold") and len(project.gold) > 0
    say(f"Fitting {type(model).__name__}...")
    model.fit(X, project.y, **({"gold": project.gold} if takes_gold else {}))
    check = None
    if len(project.gold):
        say("Checking it on the known answers...")
        check = cross_validate_on_gold(model, X, project.y, project.gold)
    predictor = Pipeline([("text", words), ("model", model)]) if words else model
    return Result(project, model, predictor, check)


def predict_file(predictor: Any, features: str | Path, **options: Any) -> pd.DataFrame:
    """Class probabilities, by task, for a table with the columns that the model was fitted on."""
    if not hasattr(predictor, "n_features_in_") or isinstance(predictor, DawidSkene | MajorityVote):
        raise ValueError(
            "This model learnt from votes alone, so it cannot label new items. Fit one with "
            "--features or --text-column."
        )
    names = list(getattr(predictor, "feature_names_in_", [])) or None
    if isinstance(predictor, Pipeline) and predictor.steps[0][0] == "text" and names:
        table = read_features(features, text_column=names[0], **options)
    else:
        table = read_features(features, columns=names, **options)
    probas = predictor.predict_proba(table if names else table.to_numpy())
    return pd.DataFrame(probas, table.index, predictor.classes_)
