"""Write a tiny model of every kind, with its results, in the format of the importable crowdgp.

    python tests/stored/write_stored.py

A released format's folder is never written again: format-1/ is from commit 1abd2ad, and format-2/
from f292b2b. The votes in votes.csv and the items in items.csv are simulated.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import crowdgp
from crowdgp import baselines, cli, persistence

HERE = Path(__file__).parent
FEATURES = ["a", "b", "c"]
NOT_RESULTS = {"classifier_", "classifiers_", "link_", "posterior_", "predictor_", "worker_model_"}


def simulate(n_items=36):
    rng = np.random.default_rng(0)
    truth, classes = np.arange(n_items) % 3, np.array(["cat", "dog", "owl"])
    tasks = pd.Index([f"item{number}" for number in range(n_items)], name="task")
    items = pd.DataFrame(2 * np.eye(3)[truth] + rng.normal(size=(n_items, 3)), tasks, FEATURES)
    items["text"] = np.array(["purr", "bark", "hoot"])[truth] + rng.choice([" a", " o"], n_items)
    items["truth"] = classes[truth]
    right = rng.random((n_items, 4)) < [0.9, 0.85, 0.7, 0.6]
    said = np.where(right, truth[:, None], (truth[:, None] + rng.integers(1, 3, right.shape)) % 3)
    votes = pd.DataFrame(classes[said], tasks, pd.Index(["ann", "bob", "cy", "di"], name="worker"))
    items.round(2).to_csv(HERE / "items.csv")
    votes.stack().rename("label").to_csv(HERE / "votes.csv")


def read_inputs():
    items = pd.read_csv(HERE / "items.csv", index_col="task")
    return items, crowdgp.Annotations.from_frame(pd.read_csv(HERE / "votes.csv"), items.index)


def features_for(name, items):
    if "votes-only" in name:
        return None
    return items[["text"] if "text" in name else FEATURES]


def votes_for(name, y):
    if "one-class" in name:
        return crowdgp.Annotations.from_frame(y.to_frame().assign(label="cat"))
    if marks := {mark: True for mark in ("ordered", "anonymous") if mark in name}:
        return replace(y, **marks)
    binary = name.startswith(("rff", "vff", "vgpcr", "gp-mv", "rodrigues", "raykar", "yan"))
    return y.one_against_all("cat") if binary else y


def unfitted():
    return {
        "crowdgp": crowdgp.CrowdGP(n_inducing=6, worker_priors={"ann": (9, 1)}),
        "crowdgp-known-answers": crowdgp.CrowdGP(n_inducing=6),
        "crowdgp-votes-only": crowdgp.CrowdGP(),
        "crowdgp-one-class": crowdgp.CrowdGP(),
        "crowd-classifier": crowdgp.CrowdClassifier(LogisticRegression(), n_folds=2),
        "rff": crowdgp.RFFGPCR(4, sensitivity_prior={"bob": (3, 1)}, random_state=0),
        "rff-pipeline": make_pipeline(StandardScaler(), crowdgp.RFFGPCR(4, random_state=0)),
        "vff": crowdgp.VFFGPCR(2, frequency_prior=1.0, random_state=0),
        "ircm": crowdgp.IRCM(n_columns=5, random_state=0),
        "vgpcr": baselines.VGPCR(),
        "gp-mv": baselines.GPMV(),
        "rodrigues": baselines.Rodrigues(),
        "raykar": baselines.Raykar(penalty="l1"),
        "yan": baselines.Yan(),
        "dawid-skene-votes-only": baselines.DawidSkene(),
        "majority-vote": baselines.MajorityVote(),
        "crowdgp-ordered": crowdgp.CrowdGP(n_inducing=6, class_prior={"cat": 0.3}),
        "crowdgp-anonymous-votes-only": crowdgp.CrowdGP(),
        "three-class-rff": crowdgp.RFFGPCR(4, random_state=0),
        "svgpcr": crowdgp.SVGPCR(5, random_state=0),
        "three-class-vff-draws": crowdgp.VFFGPCR(2, random_state=0),
        "ircm-probabilities": crowdgp.IRCM(n_columns=5, random_state=0),
        "ebcc-votes-only": baselines.EBCC(random_state=0),
        "mace-votes-only": baselines.MACE(),
    }


def fitted(items, y):
    for name, model in unfitted().items():
        both = {"gold": items["truth"][:3], "audit": items["truth"][3:12]}
        answers = both if "known-answers" in name else {}
        yield name, model.fit(features_for(name, items), votes_for(name, y), **answers)
    with tempfile.TemporaryDirectory() as out:
        files = [str(HERE / "votes.csv"), "--features", str(HERE / "items.csv")]
        assert cli.main(["fit", *files, "--text-column", "text", "--out", out]) == 0
        yield "crowdgp-text", crowdgp.load_model(Path(out) / "model.skops")


def fitted_kinds(items, y):
    """Models of the other kinds of answer, made from the same votes."""
    X, votes = items[FEATURES], y.to_frame()
    questions = crowdgp.Questions({"animal": y, "is_cat": y.one_against_all("cat")})
    yield "each-question", crowdgp.EachQuestion(crowdgp.CrowdGP(n_inducing=6)).fit(X, questions)
    scores = crowdgp.Scores.from_frame(votes.assign(label=y.label_codes), items.index)
    audit = items["truth"][:9].map({"cat": 0, "dog": 1, "owl": 2})
    yield "crowd-scores", crowdgp.CrowdScores().fit(X, scores, audit=audit)
    yield "crowd-scores-votes-only", crowdgp.CrowdScores().fit(None, scores)
    # Each wrong vote is read as a win of the label over the true class.
    truth = items["truth"][votes["task"]].to_numpy()
    mistakes = votes.assign(truth=truth).query("label != truth")
    sides = np.sort(mistakes[["label", "truth"]].to_numpy(), axis=1)
    pairs = crowdgp.Comparisons.from_frame(mistakes.assign(left=sides[:, 0], right=sides[:, 1]))
    yield "crowd-ranking-votes-only", crowdgp.CrowdRanking().fit(None, pairs)


def describe_kind(name, model, items):
    seen = {key: value for key, value in vars(model).items() if key not in NOT_RESULTS}
    X = features_for(name, items)
    if X is not None:
        seen["predict"] = model.predict(X[:6])
    return plain(seen)


def plain(value):
    """As JSON would hold it, to nine digits."""
    if isinstance(value, pd.DataFrame):
        return {"index": plain(value.index)} | {
            str(name): plain(value[name].array) for name in value
        }
    if isinstance(value, pd.Series):
        return {"index": plain(value.index), "values": plain(value.array)}
    if isinstance(value, dict):
        return {str(name): plain(part) for name, part in value.items()}
    if sparse.issparse(value):
        return plain(value.toarray())
    if pd.api.types.is_list_like(value):
        return [plain(part) for part in value]
    if hasattr(value, "get_params"):
        return type(value).__name__
    value = value.item() if isinstance(value, np.generic) else value
    return float(f"{value:.9g}") if isinstance(value, float) else value


def final_step(model):
    return model[-1] if isinstance(model, Pipeline) else model


def describe(name, model, items):
    """All that a user can see of a model."""
    last, X = final_step(model), features_for(name, items)
    names = {name for name in vars(last) if name.endswith("_")} - NOT_RESULTS | {"confusions_"}
    seen = last.get_params(deep=False) | {name: getattr(last, name) for name in sorted(names)}
    if X is not None:
        seen |= {"predict_proba": model.predict_proba(X[:6]), "predict": model.predict(X[:6])}
    return plain(seen)


if __name__ == "__main__":
    if not (HERE / "votes.csv").exists():
        simulate()
    items, y = read_inputs()
    folder = HERE / f"format-{persistence.FORMAT_VERSION}"
    shutil.rmtree(folder, ignore_errors=True)
    for name, model in fitted(items, y):
        crowdgp.save_model(model, folder / f"{name}.skops")
        (folder / f"{name}.json").write_text(json.dumps(describe(name, model, items)) + "\n")
    for name, model in fitted_kinds(items, y):
        path = folder / "kinds" / f"{name}.skops"
        crowdgp.save_model(model, path)
        path.with_suffix(".json").write_text(json.dumps(describe_kind(name, model, items)) + "\n")
