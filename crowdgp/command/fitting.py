"""The model for a job: choosing it, fitting it, and asking it about new items."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from crowdgp import CrowdGP, CrowdRanking, CrowdScores, EachQuestion, Questions, Scores
from crowdgp.analysis.evaluation import fitted_model
from crowdgp.baselines.voting import VoteAggregator
from crowdgp.persistence.models import MODELS
from crowdgp.readers import read_features
from crowdgp.report.report import refuse_unused
from crowdgp.text import TextFeatures
from crowdgp.votes import KNOWN, Job


def fit_job(job: Job, name: str | None, embed: str | None = None, say: Callable = print) -> Any:
    """The fitted model, behind its text pipeline if it has one. `name` is as for --model."""
    model, X, words = _choose_model(job, name), job.features, None
    is_text = X is not None and not pd.api.types.is_numeric_dtype(X.iloc[:, 0])
    if embed and not is_text:
        raise ValueError("`embed=` needs text. Name its column with `text_column=`.")
    if X is not None and isinstance(model, VoteAggregator):
        say(f"{type(model).__name__} uses the votes alone, and not the features.")
        X = None
    elif X is not None and is_text:
        words = TextFeatures(X.columns[0], embed)
        X = words.fit_transform(X)

    say(f"Fitting {type(model).__name__}...")
    known = {kind: getattr(job, kind) for kind in KNOWN if has_fit_parameter(model, kind)}
    if job.target and "review" not in known:
        raise ValueError(f"{name} takes no known answers, so it cannot reach a target accuracy.")
    if isinstance(job.answers, Questions):
        model = EachQuestion(model).fit(X, job.answers, **known)
    else:
        only = {kind: next(iter(answers.values())) for kind, answers in known.items()}
        model.fit(X, job.answers, **only)
    return Pipeline([("text", words), ("model", model)]) if words else model


def _choose_model(job: Job, name: str | None) -> Any:
    if not job.questions:
        refuse_unused("comparisons", model=name)
        return CrowdRanking()
    if isinstance(job.answers, Scores):
        refuse_unused("scores", model=name)
        return CrowdScores()
    model = MODELS[name or "crowdgp"].cls()
    if job.features is None and not isinstance(model, CrowdGP | VoteAggregator):
        raise ValueError(f"{name} needs features. Give `features=` or `text_column=`.")
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def predict_file(predictor: Any, features: Path, **options: Any) -> pd.DataFrame:
    """The answers for new items, from a table with the columns that the model was fitted on."""
    model, is_pipeline = fitted_model(predictor), isinstance(predictor, Pipeline)
    each = next(iter(model.models_.values())) if isinstance(model, EachQuestion) else model
    if not hasattr(each, "n_features_in_") or isinstance(each, VoteAggregator):
        fix = "For classes or scores, fit the default model with `features=` or `text_column=`."
        raise ValueError(f"This model learnt from votes alone, so it cannot label new items. {fix}")
    names = list(getattr(predictor if is_pipeline else each, "feature_names_in_", [])) or None
    if is_pipeline and predictor.steps[0][0] == "text" and names:
        table = read_features(features, text_column=names[0], **options)
    else:
        table = read_features(features, columns=names, **options)
    X = table if names else table.to_numpy()
    if isinstance(model, EachQuestion):
        answers = predictor.predict(X)
    elif isinstance(model, CrowdScores):
        answers = pd.DataFrame({"score": predictor.predict(X)})
    else:
        answers = model.results().label_table(predictor.predict_proba(X))
    return answers.set_axis(table.index.rename("task")).reset_index()
