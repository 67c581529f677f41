"""The practitioner's job, shared by the command line and notebooks/your-own-data.ipynb."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from crowdgp.analysis.evaluation import fitted_model
from crowdgp.base import CrowdEstimator
from crowdgp.baselines.voting import VoteAggregator
from crowdgp.project.inputs import Project
from crowdgp.project.models import MODELS
from crowdgp.project.result import Result, probability_table
from crowdgp.readers import read_features
from crowdgp.votes.ids import preview


def fit_project(
    project: Project,
    model_name: str = "crowdgp",
    say: Callable[[str], None] = print,
    embed: str | None = None,
) -> Result:
    """Fit one of `MODELS`, on text features if the project's features are text."""
    if model_name not in MODELS:
        raise ValueError(f"There is no model {model_name!r}. Choose from {', '.join(MODELS)}.")
    model, X, y = resolve_name(MODELS[model_name])(), project.features, project.y
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    if X is None and model._needs_features:
        raise ValueError(f"{model_name} needs features. Give `features=` or `text_column=`.")
    if len(y.classes) != 2 and not get_tags(model).classifier_tags.multi_class:
        raise ValueError(
            f"{model_name} takes two classes, but the votes have {preview(y.classes)}. "
            "Choose `model='crowdgp'`."
        )
    is_text = X is not None and not pd.api.types.is_numeric_dtype(X.iloc[:, 0])
    if embed and not is_text:
        raise ValueError("`embed=` needs text. Name its column with `text_column=`.")
    words = None
    if X is not None and isinstance(model, VoteAggregator):
        say(f"{model_name} uses the votes alone, and not the features.")
        X = None
    elif X is not None and is_text:
        from crowdgp.text import TextFeatures  # slow to import

        words = TextFeatures(X.columns[0], embed)
        X = words.fit_transform(X)
    takes_gold = has_fit_parameter(model, "gold") and len(project.gold) > 0
    say(f"Fitting {type(model).__name__}...")
    model.fit(X, y.with_stated_order(), **({"gold": project.gold} if takes_gold else {}))
    predictor = Pipeline([("text", words), ("model", model)]) if words else model
    return Result(project, model, predictor)


def predict_file(
    predictor: CrowdEstimator | Pipeline, features: str | Path, **options: Any
) -> pd.DataFrame:
    """Labels and probabilities, for a table with the columns that the model was fitted on."""
    model = fitted_model(predictor)
    if not hasattr(model, "n_features_in_") or isinstance(model, VoteAggregator):
        raise ValueError(
            "This model learnt from votes alone, so it cannot label new items. Fit "
            "`model='crowdgp'` with `features=` or `text_column=`."
        )
    names = list(getattr(predictor, "feature_names_in_", [])) or None
    if isinstance(predictor, Pipeline) and predictor.steps[0][0] == "text" and names:
        table = read_features(features, text_column=names[0], **options)
    else:
        table = read_features(features, columns=names, **options)
    probas = predictor.predict_proba(table if names else table.to_numpy())
    return probability_table(model, pd.DataFrame(probas, table.index, model.classes_))
