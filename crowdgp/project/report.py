"""The report: one page with no scripts and nothing to fetch."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crowdgp.analysis.evaluation import agreement
from crowdgp.project.job import Result
from crowdgp.workers.confusions import normalised

SHOWN_ROWS = 25
SHOWN_MATRICES = 6
SHOWN_CLASSES = 20
LISTED_WORKERS = 5000


def render_report(result: Result, labels: pd.DataFrame, annotators: pd.DataFrame) -> str:
    y, model = result.project.y, result.model
    changed = labels[(labels["majority_vote"] != "") & (labels["majority_vote"] != labels["label"])]
    busiest = annotators.sort_values("n_labels", ascending=False, kind="stable")
    flagged = busiest[busiest["flag"] != ""]
    # The commonest classes, in the model's order, which keeps a large matrix legible.
    shown = np.sort(np.argsort(-model.class_prior_, kind="stable")[:SHOWN_CLASSES])
    pooled = np.einsum("w,wkl->kl", annotators["n_labels"] + 1e-9, model.confusions_)
    singled_out = (
        pd.concat([flagged.groupby("flag").head(1), busiest])
        .drop_duplicates("worker")
        .head(SHOWN_MATRICES)
    )
    matrices = [("All workers", normalised(pooled))] + [
        (f"{row.worker} ({row.flag})" if row.flag else row.worker, model.confusions_[row.Index])
        for row in singled_out.itertuples()
    ]
    folder = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=folder, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["share"] = lambda value: "n/a" if pd.isna(value) else f"{value:.1%}"
    environment.filters["count"] = "{:,}".format
    return environment.get_template("report.html.jinja").render(
        y=y,
        model_name=type(model).__name__,
        account=result.project.account + getattr(model, "notes_", []),
        agreement=agreement(y),
        check=result.check,
        sizes=labels["label"].value_counts().head(SHOWN_CLASSES),
        n_doubtful=int((labels["confidence"] < 0.8).sum()),
        n_changed=len(changed),
        n_tied=int(((labels["majority_vote"] == "") & (labels["n_votes"] > 0)).sum()),
        changed=_items(result, changed.nlargest(SHOWN_ROWS, "confidence")),
        doubtful=_items(result, labels[~labels["known"]].nsmallest(SHOWN_ROWS, "confidence")),
        workers=busiest.head(LISTED_WORKERS).to_dict("records"),
        flagged=flagged.to_dict("records"),
        flag_counts=flagged["flag"].value_counts().to_dict(),
        copy_groups=getattr(model, "copy_groups_", []),
        effective_workers=getattr(model, "effective_workers_", None),
        classes=model.classes_[shown].tolist(),
        n_classes=len(model.classes_),
        matrices=[(title, matrix[np.ix_(shown, shown)]) for title, matrix in matrices],
        shown_rows=SHOWN_ROWS,
    )


def _items(result: Result, rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of the label table, with each item's votes, and its text if it has one."""
    y, features = result.project.y, result.project.features
    records = rows.to_dict("records")
    if not records:
        return []
    has_text = features is not None and not pd.api.types.is_numeric_dtype(features.iloc[:, 0])
    for record, row, counts in zip(
        records, rows.index, y[rows.index.to_numpy()].counts(), strict=True
    ):
        leading = np.argsort(-counts, kind="stable")[:5]
        record["votes"] = ", ".join(
            f"{y.classes[k]} × {counts[k]:.3g}" for k in leading if counts[k]
        )
        record["text"] = features.iat[row, 0] if features is not None and has_text else ""
    return records
