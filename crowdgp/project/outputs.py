"""The tables and files that a fit leaves behind."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from crowdgp.analysis.active import next_questions
from crowdgp.persistence import save_model
from crowdgp.project.job import Result
from crowdgp.project.report import render_report
from crowdgp.votes.ids import positions
from crowdgp.workers.confusions import vote_shares

FILES = ("labels.csv", "annotators.csv", "relabel.csv", "report.html", "model.skops")
RELABEL_ITEMS = 1000
MIN_LABELS_TO_JUDGE = 10
SPAMMER_INFORMATION = 0.1  # as a share of the crowd's upper quartile


def probability_table(probas: pd.DataFrame) -> pd.DataFrame:
    best = probas.to_numpy().round(9).argmax(axis=1)
    head = pd.DataFrame(
        {"label": probas.columns[best], "confidence": probas.max(axis=1)}, probas.index
    )
    return pd.concat([head, probas.add_prefix("p_")], axis=1).rename_axis("task").reset_index()


def label_table(result: Result) -> pd.DataFrame:
    y, table = result.project.y, probability_table(result.model.probas_)
    shares = vote_shares(y).round(9)
    n_votes = y.matrix.sum(axis=1).round().astype(int)
    decided = ((shares == shares.max(axis=1, keepdims=True)).sum(axis=1) == 1) & (n_votes > 0)
    table.insert(3, "n_votes", n_votes)
    table.insert(
        4, "majority_vote", np.where(decided, y.classes[shares.argmax(axis=1)].astype(object), "")
    )
    table.insert(5, "known", positions(y.tasks, result.project.gold.index) >= 0)
    return table


def worker_table(result: Result) -> pd.DataFrame:
    """`annotators_`, with the bits in each worker's vote and a flag for the doubtful."""
    model = result.model
    table, confusions = model.annotators_.copy(), model.confusions_
    # With the classes weighed equally, so that always giving the common answer earns nothing.
    nats = special.entr(confusions.mean(axis=1)).sum(axis=1) - special.entr(confusions).sum(
        axis=2
    ).mean(axis=1)
    table["information"] = nats.clip(0) / np.log(2)
    y, n_labels = result.project.y, table["n_labels"]
    agreeing = model.labels_.to_numpy()[y.task_codes] == y.classes[y.label_codes]
    right = np.bincount(y.worker_codes, y.weights * agreeing, len(table))
    judged = (n_labels >= MIN_LABELS_TO_JUDGE) & (len(model.classes_) > 1)
    below_chance = stats.binom.cdf(right.round(), n_labels, 1 / len(model.classes_)) < 0.02
    empty = table["information"] < SPAMMER_INFORMATION * table["information"].quantile(0.75)
    stuck = y.is_constant() & (n_labels - right >= 3)
    flags = {
        "copier": table.get("copy_group", 0) > 0,
        "adversary": judged & below_chance & ~stuck & (np.einsum("wkk->w", confusions) < 1),
        "spammer": judged & (empty | stuck),
    }
    table["flag"] = np.select(
        [np.broadcast_to(flag, len(table)) for flag in flags.values()], list(flags), ""
    )
    return table.reset_index()


def write_outputs(result: Result, out: str | Path) -> None:
    """Everything is written aside first, so a failed run leaves earlier output whole."""
    out, project = Path(out), result.project
    labels, annotators = label_table(result), worker_table(result)
    questions = next_questions(result.model, project.y, RELABEL_ITEMS, gold=project.gold)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as folder:
        new, old = Path(folder, "new"), Path(folder, "old")
        new.mkdir()
        old.mkdir()
        for name, table in zip(FILES, (labels, annotators, questions), strict=False):
            write_csv(table, new / name)
        (new / "report.html").write_text(
            render_report(result, labels, annotators), encoding="utf-8"
        )
        save_model(result.predictor, new / "model.skops")
        _swap(new, old, out)


def write_csv(table: pd.DataFrame, target: Any) -> None:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    text = {
        name: _defused(column)
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    table.assign(**text).to_csv(
        target, index=False, float_format="%.6g", lineterminator="\n", encoding="utf-8"
    )


def _defused(column: pd.Series) -> pd.Series:
    cells = column.astype(str)
    risky = cells.str.match(r"\s*[=+\-@]|[\t\r]") & ~cells.str.fullmatch(r"[+-]?\d+(\.\d+)?")
    return cells.mask(risky, "'" + cells)


def _swap(new: Path, old: Path, out: Path) -> None:
    """A file can refuse to move, as one that is open in Excel does; then all go back."""
    if blocked := [name for name in FILES if (out / name).is_dir()]:
        raise IsADirectoryError(f"{out / blocked[0]} is a folder, so it cannot be replaced.")
    try:
        for name in FILES:
            if (out / name).exists():
                (out / name).replace(old / name)
            (new / name).replace(out / name)
    except BaseException:
        for path in old.iterdir():
            path.replace(out / path.name)
        raise
