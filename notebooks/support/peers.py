"""Other tools, as methods of the leaderboard. They have ordinary settings, not tuned ones.

Each imports its library when it is made, which is before the clock starts.
"""

from importlib import import_module
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.model_selection import cross_val_predict

from crowdgp.votes.annotations import Annotations
from crowdgp.workers.confusions import normalised

FLOOR = 1e-12


class VoteShares:
    """Majority vote, with `smoothing` added to each count so that no class is ruled out."""

    def __init__(self, smoothing: float = 0.1) -> None:
        self.smoothing = smoothing

    def fit(self, X: None, y: Annotations) -> Self:
        self.probas_ = normalised(y.counts() + self.smoothing)
        return self


class CrowdKit:
    """One of crowd-kit's aggregators, and optionally a classifier trained on its labels."""

    def __init__(self, aggregator: str, classifier: ClassifierMixin | None = None) -> None:
        self.aggregator = getattr(import_module("crowdkit.aggregation"), aggregator)(n_iter=100)
        self.classifier = classifier

    def fit(self, X: np.ndarray | None, y: Annotations) -> Self:
        probas = self.aggregator.fit_predict_proba(_long(y))
        probas = probas.reindex(index=range(len(y)), columns=range(len(y.classes)))
        self.probas_ = normalised(probas.fillna(FLOOR).to_numpy())
        if self.classifier is not None:
            self.predict_proba = self.classifier.fit(X, self.probas_.argmax(axis=1)).predict_proba
        return self


class Crowdlab:
    """cleanlab's CROWDLAB, around out-of-fold predictions of the majority vote."""

    def __init__(self, classifier: ClassifierMixin) -> None:
        self.library = import_module("cleanlab.multiannotator")
        self.classifier = classifier

    def fit(self, X: np.ndarray, y: Annotations) -> Self:
        n_classes, majority = len(y.classes), y.counts().argmax(axis=1)
        held_out = cross_val_predict(self.classifier, X, majority, cv=5, method="predict_proba")
        found = self.library.get_label_quality_multiannotator(_wide(y), held_out, verbose=False)
        labels = found["label_quality"]["consensus_label"].to_numpy(int)
        # It scores only its own label; the remainder is spread evenly, and kept just below it.
        sure = found["label_quality"]["consensus_quality_score"].clip(1 / n_classes + 1e-6)
        sure = sure.to_numpy()[:, None]
        self.probas_ = np.where(np.eye(n_classes)[labels], sure, (1 - sure) / (n_classes - 1))
        self.predict_proba = clone(self.classifier).fit(X, labels).predict_proba
        return self


class ActivemlRaykar:
    """scikit-activeml's logistic regression with a confusion matrix for each worker."""

    def __init__(self, random_state: int = 0) -> None:
        self.library = import_module("skactiveml.classifier.multiannotator")
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: Annotations) -> Self:
        model = self.library.AnnotatorLogisticRegression(
            classes=range(len(y.classes)),
            max_iter=30,
            annot_prior_diag=1,
            solver="L-BFGS-B",
            random_state=self.random_state,
        ).fit(X, _wide(y).to_numpy())
        self.probas_ = _with_votes(model.predict_proba(X), model.Alpha_, y)
        self.predict_proba = model.predict_proba
        return self


class AnnotMix:
    """scikit-activeml's AnnotMix, on a network with one hidden layer."""

    def __init__(self, random_state: int = 0) -> None:
        self.library = import_module("skactiveml.classifier.multiannotator")
        self.torch, self.callbacks = import_module("torch"), import_module("skorch.callbacks")
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: Annotations) -> Self:
        self.torch.manual_seed(self.random_state)
        nn, n_classes = self.torch.nn, len(y.classes)
        layers = nn.Linear(X.shape[1], 128), nn.ReLU(), nn.Dropout(0.3), nn.Linear(128, n_classes)
        epochs = int(np.clip(400_000 / y.n_votes, 10, 50))
        self.spread_ = X.std()
        self.model_ = self.library.AnnotMixClassifier(
            nn.Sequential(*layers),
            classes=range(n_classes),
            neural_net_param_dict={
                "max_epochs": epochs,
                "batch_size": 64,
                "lr": 0.003,
                "verbose": 0,
                "optimizer": self.torch.optim.AdamW,
                "iterator_train__shuffle": True,
                "callbacks": [self.callbacks.LRScheduler("CosineAnnealingLR", T_max=epochs)],
            },
            random_state=self.random_state,
        )
        self.model_.fit(X / self.spread_, _wide(y).to_numpy())
        prior = self.predict_proba(X)
        # Each worker's confusion matrix, given the network's own class probabilities.
        counts = np.full((len(y.workers), n_classes, n_classes), 0.1)
        np.add.at(counts.swapaxes(1, 2), (y.worker_codes, y.label_codes), prior[y.task_codes])
        self.probas_ = _with_votes(prior, normalised(counts), y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X / self.spread_).astype(float)


def _long(y: Annotations) -> pd.DataFrame:
    return pd.DataFrame({"task": y.task_codes, "worker": y.worker_codes, "label": y.label_codes})


def _wide(y: Annotations) -> pd.DataFrame:
    """The dense items x workers matrix that cleanlab and scikit-activeml need."""
    matrix = _long(y).pivot_table("label", "task", "worker", aggfunc="first")
    return matrix.reindex(range(len(y))).astype(float)


def _with_votes(prior: np.ndarray, confusions: np.ndarray, y: Annotations) -> np.ndarray:
    """scikit-activeml predicts from features; its labels also use its estimates of the workers."""
    logits = np.log(prior.clip(FLOOR))
    evidence = np.log(confusions[y.worker_codes, :, y.label_codes].clip(FLOOR))
    np.add.at(logits, y.task_codes, evidence)
    return softmax(logits, axis=1)
