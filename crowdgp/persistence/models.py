"""Estimators as their parameters, their results and their predictor.

Parameters and results are stored under their public names, so a new one is saved with no change
here. One line in `added` gives it its value in the files that were written before it.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from inspect import signature
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from crowdgp import baselines
from crowdgp.baselines.exact import ExactPosterior
from crowdgp.classifier.basis import Basis
from crowdgp.classifier.link import Link
from crowdgp.classifier.out_of_fold import Committee
from crowdgp.classifier.regression import Regression
from crowdgp.classifier.training import Predictor
from crowdgp.classifier.trees import Trees
from crowdgp.classifier.views import View
from crowdgp.compute.inputs import Inputs
from crowdgp.crowd.hierarchy import HierarchicalWorkers
from crowdgp.crowd.model import CrowdClassifier, CrowdGP
from crowdgp.fourier.inducing import InducingPoints, InducingPosterior
from crowdgp.fourier.latent import FourierPosterior
from crowdgp.fourier.models import RFFGPCR, SVGPCR, VFFGPCR
from crowdgp.ircm.estimator import IRCM
from crowdgp.kinds.questions import EachQuestion
from crowdgp.kinds.ranking import CrowdRanking
from crowdgp.kinds.scores import CrowdScores, ScorePredictor
from crowdgp.persistence.records import Fields, Kind, fields_of
from crowdgp.text import TextFeatures

FORMAT_1_LINEAR = 2048  # the most linear features that it used
NO_REVIEWS = {"review_": pd.Series(), "held_out_shifts_": pd.Series(dtype=float)}
PLAIN_GP: Fields = {"standardise": False}
PLAIN_IRCM: Fields = {"filled_weight": None, "n_steps": "limit", "n_steps_": inf}
SCORES_ONLY: Fields = {"slopes_": None, "consensus_": None, "probas_only_rank_": True}


@dataclass(frozen=True)
class StoredModel:
    cls: type[BaseEstimator]
    predictor: str | None = None  # the attribute that holds it, if the results do not suffice
    # For older files: each later result, and each later parameter whose default would not
    # reproduce them.
    added: Fields = field(default_factory=dict)

    def write(self, model: BaseEstimator) -> Fields:
        results = {name: value for name, value in vars(model).items() if name.endswith("_")}
        predictor = results.pop(self.predictor or "", None)
        if "worker_model_" in results:  # from which the confusions are worked out on first use
            results.pop("confusions_", None)
        return {"params": model.get_params(deep=False), "results": results, "predictor": predictor}

    def read(self, params: Fields, results: Fields, predictor: Any) -> BaseEstimator:
        stored, accepted = deepcopy(self.added) | params | results, signature(self.cls).parameters
        model = self.cls(**{name: stored[name] for name in accepted if name in stored})
        if results:
            model.__dict__.update({name: stored[name] for name in stored if name.endswith("_")})
            if self.predictor:
                setattr(model, self.predictor, predictor)
        return model


MODELS = {
    "crowdgp": StoredModel(CrowdGP, "predictor_", NO_REVIEWS),
    "crowd-classifier": StoredModel(CrowdClassifier, "predictor_", NO_REVIEWS),
    "rff": StoredModel(RFFGPCR, "posterior_", PLAIN_GP),
    "svgpcr": StoredModel(SVGPCR, "posterior_"),
    "vff": StoredModel(VFFGPCR, "posterior_", PLAIN_GP | {"n_draws": 1, "frequency_prior_": nan}),
    "ircm": StoredModel(IRCM, added=PLAIN_IRCM | SCORES_ONLY),
    "vgpcr": StoredModel(baselines.VGPCR, "posterior_", PLAIN_GP),
    "gp-mv": StoredModel(baselines.GPMV, "posterior_", PLAIN_GP),
    "rodrigues": StoredModel(baselines.Rodrigues, "posterior_", PLAIN_GP),
    "raykar": StoredModel(baselines.Raykar),
    "yan": StoredModel(baselines.Yan),
    "dawid-skene": StoredModel(baselines.DawidSkene),
    "ebcc": StoredModel(baselines.EBCC),
    "mace": StoredModel(baselines.MACE),
    "majority-vote": StoredModel(baselines.MajorityVote),
    "each-question": StoredModel(EachQuestion),
    "crowd-scores": StoredModel(CrowdScores, "predictor_"),
    "crowd-ranking": StoredModel(CrowdRanking, added={"sides_vary_": True}),
}


def _write_fourier(posterior: FourierPosterior) -> Fields:
    return fields_of(posterior.inputs) | fields_of(posterior, without=["inputs", "value"])


def _read_fourier(centre: Any, scale: float, mean: np.ndarray, **rest: Any) -> FourierPosterior:
    columns = mean.reshape(len(mean), -1)  # formats 1 and 2 hold their one function as a vector
    return FourierPosterior(Inputs(centre, scale, rest.pop("divisors", 1.0)), mean=columns, **rest)


def _write_regression(regression: Regression) -> Fields:
    """One flat record holds the regression, its basis and the basis's view."""
    basis = regression.basis
    fields = fields_of(basis.view) | fields_of(basis, without=["view"])
    fields |= fields_of(regression, without=["basis"])
    return fields | {"trees": [basis.trees.columns, basis.trees.thresholds, basis.trees.paths]}


def _read_regression(weights: np.ndarray, wide_weights: Any = None, **rest: Any) -> Regression:
    view = View(**{name: rest.pop(name) for name in View.__dataclass_fields__ if name in rest})
    rest["n_linear"] = min(rest.get("n_linear", FORMAT_1_LINEAR), len(view.columns))
    rest["trees"] = Trees(*rest["trees"]) if "trees" in rest else Trees.none()
    return Regression(Basis(view, **rest), weights, wide_weights)


def _write_text(text: TextFeatures) -> Fields:
    fitted = {"terms": text.vocabularies_, "encoder": text.encoder_, "revision": text.revision_}
    return {"params": text.get_params()} | fitted


def _read_text(params: Fields, terms: list, encoder: Any, revision: Any = None) -> TextFeatures:
    text = TextFeatures(**params)
    text.__dict__.update(vocabularies_=terms, encoder_=encoder, revision_=revision)
    return text


KINDS = [
    *(Kind(name, stored.cls, stored.write, stored.read) for name, stored in MODELS.items()),
    Kind("hierarchical-workers", HierarchicalWorkers),
    Kind("pipeline", Pipeline, lambda pipeline: pipeline.get_params(deep=False)),
    Kind("fourier-posterior", FourierPosterior, _write_fourier, _read_fourier),
    Kind("exact-posterior", ExactPosterior, lambda exact: fields_of(exact, without=["value"])),
    Kind("inducing-posterior", InducingPosterior),
    Kind("inducing-points", InducingPoints),
    Kind("matern-regression", Regression, _write_regression, _read_regression),
    Kind("text-features", TextFeatures, _write_text, _read_text),
    Kind("linked-scores", Predictor),
    Kind("committee", Committee),
    Kind("linear-log-link", Link),
    Kind("score-predictor", ScorePredictor),
]
