"""The report: one page with no scripts and nothing to fetch."""

from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crowdgp.analysis.active import WORKER
from crowdgp.analysis.groups import group_codes
from crowdgp.project import summary
from crowdgp.project.reading_flags import with_flags
from crowdgp.project.result import Result
from crowdgp.votes.ids import positions
from crowdgp.votes.ratings import class_values

SHOWN_ROWS = 10  # before the rest of a list is folded away
LISTED_ROWS = 2000
LISTED_ITEMS = 25
SHOWN_MATRICES = 6
SHOWN_CLASSES = 15
UNSURE = 0.8

Records = list[dict[str, object]]


def render_report(result: Result) -> str:
    y, model, labels = result.y, result.model, result.labels
    majority = pd.Series(labels["majority_vote"].to_numpy())
    changed = labels[~labels["known"] & majority.notna() & (majority != labels["label"])]
    unsure = labels[~labels["known"] & (labels["confidence"] < UNSURE)]
    workers = result.workers
    if workers is not None:
        workers = workers.sort_values("accuracy", kind="stable")
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "percent": summary.percent,
        "counted": summary.counted,
        "short": summary.short,
        "flags": with_flags,
        "count": "{:,}".format,
        "decimal": lambda value: "n/a" if pd.isna(value) else f"{value:.2f}",
        "records": lambda table: table[:LISTED_ROWS].to_dict("records"),
    }
    shares = result.shares
    return environment.get_template("report.html.jinja").render(
        result=result,
        y=y,
        model=model,
        model_name=type(model).__name__,
        summary=summary.summary(result),
        notes=getattr(model, "notes_", []),
        audited=int(result.audit.sampled.sum()),
        shares=shares if y.ordered else shares.sort_values("share", ascending=False, kind="stable"),
        scale=dict(zip(result.audit.classes, class_values(result.audit.classes), strict=True)),
        group_charts=_group_charts(result),
        leading=summary.leading_classes(result)["label"].iloc[0],
        margins=summary.audit_margins(result),
        loads=result.questions.loc[result.questions["ask"] == WORKER, "worker"].value_counts(),
        workers=workers,
        n_unsure=len(unsure),
        n_changed=len(changed),
        n_tied=int((majority.isna() & (labels["n_votes"] > 0)).sum()),
        n_empty=int(labels["label"].isna().sum()),
        changed=_items(result, changed.nlargest(LISTED_ITEMS, "confidence")),
        unsure=_items(result, unsure.nsmallest(LISTED_ITEMS, "confidence")),
        matrices=_matrices(result, workers),
        most_bits=np.log2(len(model.classes_)),
        shown_rows=SHOWN_ROWS,
        unsure_below=UNSURE,
    )


def _group_charts(result: Result) -> dict[object, pd.DataFrame]:
    """The groups ranked by mean rating, or else by their share of each leading class."""
    y, groups = result.y, result.group_shares
    if y.groups is None or groups is None:
        return {}
    codes, _ = group_codes(y, y.groups)
    sizes = {"items": np.bincount(codes), "answers": np.bincount(codes, result.audit.sampled)}
    if result.ratings is not None:
        charts = {"": result.ratings.rename(columns={"rating": "value"})}
    else:
        leading = summary.leading_classes(result)["label"][: summary.NAMED]
        groups = groups.rename(columns={"share": "value"})
        charts = {label: groups[groups["label"] == label] for label in leading}
    return {
        label: rows.assign(**sizes).sort_values("value", ascending=False, kind="stable")
        for label, rows in charts.items()
    }


def _matrices(result: Result, workers: pd.DataFrame | None) -> list[tuple[str, pd.DataFrame]]:
    """The votes on the items of each label: everyone's, then some flagged and busy workers'."""
    y, classes = result.y, result.model.classes_
    chosen: dict[str, np.ndarray | slice] = {"All workers": slice(None)}
    if workers is not None:
        flagged = workers[workers["flag"] != ""].groupby("flag").head(1)
        singled_out = pd.concat([flagged, workers.nlargest(SHOWN_MATRICES, "n_labels")])
        for row in singled_out.drop_duplicates("worker")[:SHOWN_MATRICES].itertuples():
            title = summary.short(row.worker) + (f" ({row.flag})" if row.flag else "")
            chosen[title] = y.worker_codes == row.Index
    labels = positions(result.model.labels_, classes)
    cells = labels[y.task_codes] * len(classes) + positions(y.classes, classes)[y.label_codes]
    # The commonest classes, in the model's order, which keeps a large matrix legible.
    shown = np.sort(np.argsort(-result.model.class_prior_, kind="stable")[:SHOWN_CLASSES])
    matrices = []
    for title, votes in chosen.items():
        counts = np.bincount(cells[votes], y.weights[votes], len(classes) ** 2).reshape(
            len(classes), -1
        )
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)
        matrices.append((title, pd.DataFrame(shares, classes, classes).iloc[shown, shown]))
    return matrices


def _items(result: Result, rows: pd.DataFrame) -> Records:
    """Rows of the label table, with each item's votes, and its text if it has one."""
    records = rows[["task", "label", "confidence"]].to_dict("records")
    for record, row in zip(records, rows.index, strict=True):
        counts = result.counts[row]
        leading = np.argsort(-counts, kind="stable")[:5]
        record["votes"] = [(result.y.classes[k], counts[k]) for k in leading if counts[k]]
        record["text"] = "" if result.texts is None else result.texts.iloc[row]
    return records
