"""Label Studio's JSON, and its flat exports: CSV and JSON-MIN."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from crowdgp.readers.cells import fields, spread, structures
from crowdgp.readers.columns import asked, called, has, named, optional, without
from crowdgp.readers.labels import CHOICE_KEYS, is_region
from crowdgp.readers.parts import Answers, Options, Table

NAME = "Label Studio"
OWN_FIELDS = "|id|annotator|annotationid|createdat|updatedat|leadtime|agreement"
ANSWER_START = rf"""\[?\{{["']({"|".join(CHOICE_KEYS)})["']"""
UPLOAD_PREFIX = r"^(?:\S*/)?data/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?"  # random in each project


def recognises(table: Table, options: Options) -> bool:
    cells = table.cells
    nested = has(cells, "data", "annotations") or has(cells, "data", "completions")
    is_json = nested and optional(cells, "data").str.startswith("{").any()
    return is_json or has(cells, "id", "annotator", "annotation_id")


def read(table: Table, options: Options) -> Iterator[Answers]:
    flat = has(table.cells, "annotation_id")
    for answers in (_read_flat if flat else _read_json)(table.cells, options):
        inputs = answers.cells[list(answers.inputs)].replace(UPLOAD_PREFIX, "", regex=True)
        yield replace(answers, cells=answers.cells.assign(**dict(inputs.items())), local_ids=True)


def _read_json(tasks: pd.DataFrame, options: Options) -> Iterator[Answers]:
    data = fields(optional(tasks, "data")).rename(columns={"id": "data.id"})
    done = structures(tasks[called(tasks, "annotations|completions")[0]]).map(lambda d: d or [])
    values = [pair for found in done for one in found for pair in _results(one)]
    whole = [(name, value) for name, value in values if not is_region(value)]
    # A rating or a note often accompanies a choice.
    with_choices = {name for name, value in whole if "choices" in value}
    with_classes = {name for name, value in whole if value.keys() & CHOICE_KEYS}
    controls = sorted({name for name, _ in values})
    for control in asked(controls, options, sorted(with_choices or with_classes)):
        rows = spread(done.map(lambda found, c=control: [_row(one, c, options) for one in found]))
        cells = data.assign(id=optional(tasks, "id")).loc[rows.index]
        label = f"result.{control}" if control in cells else control
        given = {"completed_by": rows["worker"], "ground_truth": rows["gold"], label: rows["label"]}
        roles = ["id"], "completed_by", label, "ground_truth"
        yield Answers(NAME, cells.assign(**given), *roles, rows["reason"], inputs=list(data))


def _results(annotation: dict) -> list[tuple[str, dict]]:
    results = annotation.get("result") or []
    return [(result["from_name"], result["value"]) for result in results if "value" in result]


def _row(annotation: dict, control: str, options: Options) -> dict[str, object]:
    person = annotation.get("completed_by")
    person = (person.get("email") or person.get("id")) if isinstance(person, dict) else person
    label = [value for name, value in _results(annotation) if name == control] or ""
    reason = "known answers, not votes" if annotation.get("ground_truth") else ""
    # Label Studio marks whatever was imported as ground truth, a model's guesses too.
    if reason and annotation.get("import_id") is not None and not options.gold_column:
        reason = "imported, and known answers only with `gold_column='ground_truth'`"
    if (annotation.get("reviews") or [{}])[-1].get("accepted") is False:
        reason = "rejected"
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        reason = "skipped"
    return {
        "worker": "unknown" if person is None else person,
        "label": label,
        "gold": label if reason.startswith("known") else "",
        "reason": reason,
    }


def _read_flat(cells: pd.DataFrame, options: Options) -> Iterator[Answers]:
    task, worker = named(cells, "id"), named(cells, "annotator")
    others = cells.drop(columns=called(cells, OWN_FIELDS))
    # A data field is the same on all of a task's rows, and mostly differs between tasks.
    by_task = others.groupby(cells[task])
    constant = (by_task.nunique() <= 1).all()
    answer_like = others.apply(lambda column: column.str.match(ANSWER_START).any())
    is_data = constant & ~answer_like & (others.nunique() > max(1, by_task.ngroups / 2))
    controls = others.columns[~is_data]
    cells = cells.assign(**{worker: cells[worker].replace("", "unknown")})
    is_chosen = options.label_column or options.columns or options.question
    for label in asked(others if is_chosen or others.shape[1] > 1 else controls, options, controls):
        data = without(others.columns[is_data & (others != "").all()], [label])
        data = data or without(others.columns[constant], [label])
        yield Answers(NAME, cells, [task], worker, label, inputs=data)
