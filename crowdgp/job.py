"""The practitioner's job, shared by the command line and notebooks/your-own-data.ipynb."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from crowdgp.annotations import Annotations
from crowdgp.baselines import GPMV, VGPCR, DawidSkene, MajorityVote, Raykar, Rodrigues, Yan
from crowdgp.crowd.estimators import CrowdGP
from crowdgp.evaluation import cross_validate_on_gold
from crowdgp.ids import first, positions
from crowdgp.ircm import IRCM
from crowdgp.models import RFFGPCR, VFFGPCR
from crowdgp.readers import read_annotations, read_features, read_gold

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
MAX_TERMS = 4096


@dataclass(frozen=True)
class Project:
    """Votes, with features (numbers, or one column of text) and known answers lined up by task."""

    y: Annotations
    features: pd.DataFrame | None
    gold: pd.Series
    account: list[str]  # what was read and left out


@dataclass(frozen=True)
class Result:
    project: Project
    model: Any
    predictor: Any  # the model, behind its text pipeline if it has one
    check: dict[str, float] | None  # cross-validated accuracy on the known answers


def read_project(
    labels: Any,
    features: str | Path | None = None,
    text_column: str | None = None,
    gold: str | Path | None = None,
    **options: Any,
) -> Project:
    """`options` are those of `read_annotations`."""
    votes = read_annotations(labels, text_column=None if features else text_column, **options)
    shared = {
        name: options[name] for name in ("task_column", "encoding", "sheet") if name in options
    }
    y: Annotations = votes
    account, answers = votes.report.lines(), votes.gold
    table = None
    if features:
        table = read_features(features, text_column=text_column, **shared)
    elif votes.texts is not None:
        table = votes.texts.reindex(y.tasks, fill_value="").to_frame(text_column)
    if table is not None:
        if len(lacking := y.tasks[positions(y.tasks, table.index) < 0]):
            raise ValueError(
                f"{features} has no row for {len(lacking):,} of the {len(y):,} labelled tasks: "
                f"{first(lacking)}. Its ids look like {first(table.index, 3)}."
            )
        unvoted = table.index.delete(positions(y.tasks, table.index))
        if len(unvoted):
            account.append(
                f"{len(unvoted):,} items have features and no votes, and are labelled from their "
                f"features: {first(unvoted)}."
            )
        y = y.reindex(y.tasks.append(unvoted))
        table = table.iloc[positions(y.tasks, table.index)].set_axis(y.tasks)
    if gold:
        given = read_gold(gold, y.classes, **shared)
        rows = positions(given.index, y.tasks)
        if not (rows >= 0).any():
            raise ValueError(f"No task in {gold} ({first(given.index)}) is among the votes.")
        if (rows < 0).any():
            account.append(
                f"Left out {(rows < 0).sum():,} known answers for unknown tasks: "
                f"{first(given.index[rows < 0])}."
            )
        given = given[rows >= 0].set_axis(y.tasks[rows[rows >= 0]])
        answers = pd.concat([answers.drop(given.index, errors="ignore"), given])
        account.append(f"Read {len(given):,} known answers from {Path(gold).name}.")
    return Project(y, table, answers, account)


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
        words = _text_features(X.columns[0])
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


def _text_features(column: str) -> ColumnTransformer:
    """TF-IDF of words, and of character runs, which also serve scripts without spaces."""
    settings = {"sublinear_tf": True, "max_features": MAX_TERMS // 2, "dtype": np.float32}
    return ColumnTransformer(
        [
            ("words", TfidfVectorizer(token_pattern=r"\w+", **settings), column),
            (
                "characters",
                TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), **settings),
                column,
            ),
        ],
        sparse_threshold=1.0,
    )
