"""Checks of a fit: its labels against an audit, and the workers' votes against its labels."""

import numpy as np
import pandas as pd

from crowdgp.analysis.active import information_in_answer
from crowdgp.analysis.audit import Audit
from crowdgp.analysis.evaluation import Model, credit
from crowdgp.analysis.groups import Groups, prompt_codes
from crowdgp.compute.intervals import wilson_interval
from crowdgp.compute.softmax import leaders
from crowdgp.votes import Annotations, Scores, class_values, median_classes, positions

CELLS = 1_000_000  # of confusion matrices held at a time


def audit_accuracy(
    model: Model, y: Annotations, gold: pd.Series, audit: pd.Series, paired_by: Groups = None
) -> pd.DataFrame:
    """How three ways of labelling do on the audit, each without the item's own answer."""
    found = Audit.of(model, y, gold, audit)
    truth = found.known[found.sampled]
    probas = found.probas[found.sampled]
    one_hot = np.eye(len(found.classes))
    guesses = {
        type(model).__name__: one_hot[median_classes(probas)] if y.ordered else probas,
        "Majority vote": y.counts()[found.sampled] @ one_hot[positions(y.classes, found.classes)],
        "Always the commonest class": one_hot[np.full(len(truth), np.bincount(truth).argmax())],
    }
    right = pd.DataFrame({method: credit(guess, truth) for method, guess in guesses.items()})
    table = right.mean().rename_axis("method").reset_index(name="accuracy")

    prompts = prompt_codes(y, paired_by)
    worth = [len(truth) / found.design_effect(one, prompts) for one in right.to_numpy().T]
    table["low"], table["high"] = wilson_interval(table["accuracy"].to_numpy(), worth)

    values = class_values(found.classes)
    distances = np.abs(values[truth, None] - values)
    table["error"] = [np.vdot(leaders(one), distances) / len(truth) for one in guesses.values()]
    return table


def audit_errors(model: Model, y: Scores, audit: pd.Series) -> pd.DataFrame:
    """The root mean squared errors on the audit, each without the item's own answer."""
    means = y.to_frame().groupby("task")["label"].mean()
    guesses = {"CrowdScores": model.results().held_out_scores, "The workers' plain mean": means}
    errors = [np.sqrt(((guess - audit) ** 2).mean()) for guess in guesses.values()]
    return pd.DataFrame({"method": list(guesses), "error": errors})


def worker_information(model: Model) -> np.ndarray:
    """The bits in a vote. Classes weigh equally, so that the common answer alone earns nothing."""
    results = model.results()
    even = np.full(len(results.classes), 1 / len(results.classes))
    rows = np.arange(len(results.workers))
    blocks = np.array_split(rows, 1 + len(rows) * len(even) ** 2 // CELLS)
    bits = [information_in_answer(even, results.confusions(block)) for block in blocks]
    return np.concatenate(bits)


def votes_by_label(labels: pd.Categorical, y: Annotations) -> pd.DataFrame:
    """Labels x classes: the shares of the votes on the items that have each label."""
    classes = labels.categories
    rows = labels.codes[y.task_codes].astype(np.int32)
    cells = rows * len(classes) + positions(y.classes, classes).astype(np.int32)[y.label_codes]
    counts = np.bincount(cells, y.weights, len(classes) ** 2).reshape(len(classes), -1)
    return pd.DataFrame(counts / counts.sum(axis=1, keepdims=True).clip(1e-9), classes, classes)
