"""The exports of Mechanical Turk, Toloka, Label Studio and Zooniverse, known by their fields."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.readers import spelling
from crowdgp.readers.layouts import Choices, named, only, plain, votes_table
from crowdgp.votes.ids import as_text

Reader = Callable[[pd.DataFrame, Choices], pd.DataFrame]

STUDIO_FIELDS = {
    "id",
    "annotator",
    "annotationid",
    "createdat",
    "updatedat",
    "leadtime",
    "agreement",
}
UPLOAD_PREFIX = r"^/data/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?"


def recognise(table: pd.DataFrame) -> tuple[str, Reader] | None:
    names = set(map(plain, table.columns))
    for platform, fields, reader in [
        ("Mechanical Turk", {"hitid", "workerid", "assignmentstatus"}, read_mturk),
        ("Toloka", {"assignmentworkerid"}, read_toloka),
        ("Zooniverse", {"username", "annotations", "subjectids"}, read_zooniverse),
        ("Label Studio", {"data", "annotations"}, read_studio_json),
        ("Label Studio", {"id", "annotator", "annotationid"}, read_studio_csv),
    ]:
        if fields <= names:
            return platform, reader
    return None


def read_mturk(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    answers = table[_prefixed(table, "answer.")]
    if packed := [name for name in answers if plain(name) == "answertaskanswers"]:
        forms = _parsed(table[packed[0]]).map(
            lambda form: form[0] if isinstance(form, list) and form else form
        )
        answers = pd.DataFrame([form or {} for form in forms], table.index, dtype=object).map(
            _ticked
        )
    else:
        answers = _join_radio_buttons(answers)
    label = answers[only(answers, "label", choices.label_column)].replace("{}", "")
    return votes_table(
        table,
        _column(table, choices.task_column or "HITId"),
        _column(table, choices.worker_column or "WorkerId"),
        label,
        left_out=_not_accepted(_column(table, "AssignmentStatus")),
    )


def read_toloka(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    output = only(_prefixed(table, "output:"), "label", choices.label_column)
    # ASSIGNMENT:assignment_id is a page of items, so without a task id the inputs name the item.
    task = (
        _column(table, choices.task_column)
        if choices.task_column
        else _optional(table, "ASSIGNMENT:task_id")
    )
    if (task == "").all() and (inputs := _prefixed(table, "input:")):
        task = table[inputs].agg(" | ".join, axis=1)
    return votes_table(
        table,
        task,
        _column(table, choices.worker_column or "ASSIGNMENT:worker_id"),
        table[output],
        gold=_optional(table, "GOLDEN:" + output.partition(":")[2]),
        left_out=_not_accepted(_optional(table, "ASSIGNMENT:status")),
    )


def read_zooniverse(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    steps = _parsed(_column(table, "annotations")).map(
        lambda steps: {step["task"]: step.get("value") for step in steps or []}
    )
    keys = sorted({key for answers in steps for key in answers})
    key = only(keys, "label", choices.label_column)
    asked = steps.map(lambda answers: key in answers)
    workflows = _optional(table, "workflow_id")
    if choices.workflow is None and workflows[asked].nunique() > 1:
        raise ValueError(
            f"The workflows {', '.join(workflows[asked].unique())} each have a task {key}. "
            "Pick one with --workflow."
        )
    reason = asked.map({True: "", False: f"without task {key}"})
    if choices.workflow is not None:
        versions = workflows + "@" + _optional(table, "workflow_version")
        reason = reason.where(
            (workflows == choices.workflow) | (versions == choices.workflow),
            "from another workflow",
        )
    label = steps.map(lambda answers: _ticked(answers.get(key)))
    worker = _column(table, choices.worker_column or "user_name")
    # One anonymous name is an address, which many people may share.
    sessions = worker + "#" + _optional(table, "classification_id")
    return votes_table(
        table,
        _column(table, choices.task_column or "subject_ids"),
        worker.mask(worker.str.startswith("not-logged-in"), sessions),
        label,
        gold=label.where(_optional(table, "gold_standard").str.lower() == "true", ""),
        left_out=reason,
    )


def read_studio_json(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    data = pd.DataFrame(_parsed(_column(table, "data")).tolist(), table.index, dtype=object)
    data = data.map(_ticked).assign(id=_optional(table, "id"))
    done = (
        _parsed(_column(table, "annotations"))
        .map(lambda annotations: annotations or [{}])
        .explode()
    )
    answers = done.map(
        lambda annotation: {
            result["from_name"]: result["value"]["choices"]
            for result in annotation.get("result") or []
            if "choices" in result.get("value", {})
        }
    )
    control = only(
        sorted({name for answer in answers for name in answer}), "label", choices.label_column
    )
    label = answers.map(lambda answer: _ticked(answer.get(control))).to_numpy()
    skipped = done.map(
        lambda annotation: "skipped" if annotation.get("was_cancelled") else ""
    ).to_numpy()
    known = done.map(lambda annotation: bool(annotation.get("ground_truth"))).to_numpy()
    data = data.loc[done.index]
    return votes_table(
        data,
        _studio_task(data, choices).to_numpy(),
        done.map(_studio_worker).to_numpy(),
        label,
        gold=np.where(known & (skipped == ""), label, ""),
        left_out=np.where(known & (skipped == ""), "known answers, not votes", skipped),
        **({"text": _column(data, choices.text_column).to_numpy()} if choices.text_column else {}),
        content=_studio_content(data.drop(columns="id")).to_numpy(),
    )


def read_studio_csv(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    fields = table[[name for name in table if plain(name) not in STUDIO_FIELDS]]
    # A data field is the same on all of a task's rows, and mostly differs between tasks.
    by_task = fields.groupby(_column(table, "id"))
    constant = (by_task.nunique() <= 1).all()
    is_data = constant & (fields.nunique() > max(1, by_task.ngroups / 2))
    candidates = (
        fields.columns if choices.label_column or is_data.all() else fields.columns[~is_data]
    )
    label = only(candidates, "label", choices.label_column)
    return votes_table(
        table,
        _studio_task(table, choices),
        _column(table, choices.worker_column or "annotator").replace("", "unknown"),
        table[label],
        content=_studio_content(fields.loc[:, constant].drop(columns=label, errors="ignore")),
    )


def _not_accepted(statuses: pd.Series) -> pd.Series:
    """Each row's status, where that makes it no vote."""
    status = statuses.map({word: spelling.key(word) for word in statuses.unique()})
    return status.mask(status.isin(["submitted", "approved", "accepted"]), "")


def _studio_task(table: pd.DataFrame, choices: Choices) -> pd.Series:
    return _column(table, choices.task_column or "id").str.replace(UPLOAD_PREFIX, "", regex=True)


def _studio_content(data: pd.DataFrame) -> pd.Series:
    """What an item is, whatever number a project gave it. Uploads get a random prefix."""
    parts = [
        data[name].astype(str).str.replace(UPLOAD_PREFIX, "", regex=True) for name in sorted(data)
    ]
    return (
        parts[0].str.cat(parts[1:] or None, sep=" | ")
        if len(parts) > 1
        else (parts or [pd.Series("", data.index)])[0]
    )


def _studio_worker(annotation: dict[str, Any]) -> str:
    person = annotation.get("completed_by")
    person = (person.get("email") or person.get("id")) if isinstance(person, dict) else person
    return "" if not annotation else "unknown" if person is None else as_text(person)


def _join_radio_buttons(answers: pd.DataFrame) -> pd.DataFrame:
    """Answer.mood.happy and Answer.mood.sad, each true or false, are the one answer Answer.mood."""
    ticks = answers.apply(lambda column: column.str.lower())
    buttons = pd.Index(
        [
            name
            for name in answers
            if name.count(".") > 1 and ticks[name].isin(["true", "false", ""]).all()
        ]
    )
    for group, names in buttons.groupby(buttons.map(lambda name: name.rpartition(".")[0])).items():
        if len(names) > 1:
            pressed = (ticks[names] == "true").rename(columns=lambda name: name.rpartition(".")[2])
            chosen = [_ticked(row) for row in pressed.to_dict("records")]
            answers = answers.drop(columns=names).assign(**{str(group): chosen})
    return answers


def _ticked(value: Any) -> str:
    """An answer as text. Several choices become a JSON list, which the reader unpacks."""
    if isinstance(value, dict):
        if all(isinstance(tick, bool) for tick in value.values()):
            return _ticked([name for name, tick in value.items() if tick])
        named_choice = value.get("choice", value.get("label"))
        return json.dumps(value) if named_choice is None else _ticked(named_choice)
    if isinstance(value, list):
        ticks = list(dict.fromkeys(map(_ticked, value)))
        return json.dumps(ticks, ensure_ascii=False) if len(ticks) > 1 else "".join(ticks)
    return value.strip() if isinstance(value, str) else "" if pd.isna(value) else as_text(value)


def _parsed(cells: pd.Series) -> pd.Series:
    values = []
    for row, cell in cells.items():
        try:
            values.append(json.loads(cell or "null"))
        except json.JSONDecodeError as error:
            raise ValueError(
                f"Row {row} of {cells.name!r} is not valid JSON: {error.msg}."
            ) from error
    return pd.Series(values, cells.index, dtype=object)


def _prefixed(table: pd.DataFrame, prefix: str) -> list[str]:
    return [name for name in table if name.lower().startswith(prefix)]


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    return table[named(table, name)]


def _optional(table: pd.DataFrame, name: str) -> pd.Series:
    return _column(table, name) if plain(name) in map(plain, table) else pd.Series("", table.index)
