"""Every public function and command, on a simulated job of each kind of answer.

These jobs differ from the other benchmarks' in their classes, workers and votes for each item.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import crowdgp
from crowdgp import baselines, datasets
from crowdgp.analysis.forecast import audit_forecast
from support.benchmark.files import run_python

Calls = Iterator[tuple[str, Callable[[], object]]]

VOTES_EACH, N_CLASSES, N_QUESTIONS, N_GROUPS = 7, 5, 4, 6
RATINGS = [str(number) for number in range(N_CLASSES)]
EXACT_ITEMS = 2000  # the exact Gaussian processes take cubic time

# For each kind: its container, its reader, its model, and its flags.
KINDS: dict[str, tuple[Any, ...]] = {
    "classes": (crowdgp.Annotations, crowdgp.read_annotations, crowdgp.CrowdGP, []),
    "ratings": (
        crowdgp.Annotations,
        partial(crowdgp.read_annotations, order=RATINGS),
        crowdgp.CrowdGP,
        ["--order", *RATINGS],
    ),
    "questions": (crowdgp.Questions, crowdgp.read_questions, crowdgp.EachQuestion, []),
    "scores": (crowdgp.Scores, crowdgp.read_scores, crowdgp.CrowdScores, ["--scores"]),
    "comparisons": (crowdgp.Comparisons, crowdgp.read_comparisons, crowdgp.CrowdRanking, []),
}


def simulated_job(kind: str, n_answers: int) -> tuple[pd.DataFrame, Any]:
    """A long table of text, and the truth by task."""
    n_items, n_workers = n_answers // VOTES_EACH, max(int(n_answers**0.5 / 2), 10)
    crowd = {"n_workers": n_workers, "random_state": 1}
    if kind == "comparisons":
        y = datasets.make_comparisons(n_workers, n_comparisons=n_answers, **crowd)[1]
        return y.to_frame().astype(str), None
    if kind == "questions":
        size = n_items // N_QUESTIONS, N_QUESTIONS
        _, y, truth = datasets.make_questions(*size, votes_per_item=VOTES_EACH, **crowd)
    elif kind == "scores":
        _, y, truth = datasets.make_scores(n_items, votes_per_item=VOTES_EACH, **crowd)
    else:
        _, y, codes = labelled_blobs(n_items, n_workers, N_CLASSES)
        truth = pd.Series(codes.astype(str))
    votes = y.to_frame().astype(str)
    return votes.assign(task="item-" + votes["task"]), truth.rename("item-{}".format)


def labelled_blobs(n_items: int, n_workers: int, n_classes: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(1)
    truth = rng.integers(n_classes, size=n_items)
    X = rng.normal(rng.normal(0, 0.5, (n_classes, 20))[truth])
    confusions = datasets.one_coin_confusions(rng.uniform(0.4, 0.9, n_workers), n_classes)
    return X, datasets.simulate_votes(truth, confusions, VOTES_EACH, rng), truth


def calls(kind: str, n_answers: int, folder: Path) -> Calls:
    """Each call with its name. A later one may need the earlier ones to have been made."""
    if kind == "features":
        return calls_on_features(n_answers // 20, folder)
    return calls_on_votes(kind, n_answers, folder)


def calls_on_votes(kind: str, n_answers: int, folder: Path) -> Calls:
    container, read, make_model, flags = KINDS[kind]
    votes, truth = simulated_job(kind, n_answers)
    votes.to_csv(file := folder / "votes.csv", index=False)
    yield f"{container.__name__}.from_frame", partial(container.from_frame, votes)
    yield getattr(read, "func", read).__name__, partial(read, file)
    y, model = read(file), make_model()
    yield f"{make_model.__name__}.fit", partial(model.fit, y)
    yield from _analyses(kind, model, y, truth)
    yield "make_report", partial(crowdgp.make_report, model, y)
    yield "Report.save", partial(crowdgp.make_report(model, y).save, folder / "saved")
    yield "save_model", partial(crowdgp.save_model, model, folder / "model.skops")
    yield "load_model", partial(crowdgp.load_model, folder / "model.skops")
    yield "crowdgp fit", _command("fit", file, *flags, "--out", folder / "results")
    for name in ("MajorityVote", "DawidSkene", "MACE", "EBCC") if kind == "classes" else ():
        yield f"{name}.fit", partial(getattr(baselines, name)().fit, y)


def _analyses(kind: str, model: Any, y: Any, truth: Any) -> Calls:
    if kind == "comparisons":
        yield "next_pairs", model.next_pairs
        return
    if kind != "questions":
        groups = np.arange(len(y)) % N_GROUPS
        means = crowdgp.class_shares if kind == "classes" else crowdgp.mean_ratings
        label = "1" if kind == "classes" else None
        yield "agreement", partial(crowdgp.agreement, y)
        yield "agreement, with its pairs", lambda: crowdgp.agreement(y).pairs
        yield means.__name__, partial(means, model, y, by=groups)
        yield "compare_groups", partial(crowdgp.compare_groups, model, y, label, groups)
        yield "audit_forecast", partial(audit_forecast, model, y, label)
    if kind in ("classes", "ratings"):
        yield "next_questions", partial(crowdgp.next_questions, model, y)
    if kind != "scores":
        yield "next_reviews", partial(crowdgp.next_reviews, model, y, 100)
        yield "label_accuracy", partial(crowdgp.label_accuracy, model, y)
        ask = truth.loc.__getitem__
        yield "review_until", partial(crowdgp.review_until, type(model)(), None, y, ask)


def calls_on_features(n_items: int, folder: Path) -> Calls:
    """Two classes, which every model takes."""
    X, y, _ = labelled_blobs(n_items, 20, 2)
    names = ["CrowdGP", "RFFGPCR", "VFFGPCR", "SVGPCR", "IRCM"]
    models = {name: getattr(crowdgp, name)(random_state=0) for name in names}
    models |= {"Raykar": baselines.Raykar(), "Yan": baselines.Yan()}
    models["CrowdClassifier"] = crowdgp.CrowdClassifier(LogisticRegression())
    for name, model in models.items():
        yield f"{name}.fit", partial(model.fit, X, y)
        yield f"{name}.predict", partial(model.predict, X)
    for name in ("VGPCR", "GPMV", "Rodrigues"):
        fit = partial(getattr(baselines, name)().fit, X[:EXACT_ITEMS], y[:EXACT_ITEMS])
        yield f"{name}.fit, on at most {EXACT_ITEMS:,} items", fit
    features = folder / "features.csv"
    pd.DataFrame(X).add_prefix("x").to_csv(features, index_label="task")
    y.to_frame().to_csv(folder / "votes.csv", index=False)
    yield "read_features", partial(crowdgp.read_features, features)
    fit = "fit", folder / "votes.csv", "--features", features, "--out", folder / "results"
    yield "crowdgp fit --features", _command(*fit)
    yield "crowdgp predict", _command("predict", folder / "results", features)
    yield "crowdgp demo, which has one size", _command("demo", "--out", folder / "demo")


def _command(*arguments: object) -> Callable[[], object]:
    return partial(run_python, ["-m", "crowdgp", *map(str, arguments)])
