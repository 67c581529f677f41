"""The exports of labelling platforms, which are known by their fields.

A platform is a function from its export to a table with a column for each question, the options
that read that table, and the inputs, which say what an item is whatever its id. The column
`LEFT_OUT` says why a row is no vote.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdgp.analysis.screening import splits
from crowdgp.readers import headings
from crowdgp.readers.cells import Cells, Column, Names, text, text_table
from crowdgp.readers.headings import FILE, KNOWN, LEFT_OUT, WORKER, own, spelt, without
from crowdgp.readers.nested import flattened, with_rows
from crowdgp.readers.options import Options, Undecided
from crowdgp.votes import preview
from crowdgp.votes.spreadsheets import joined
from crowdgp.votes.ticks import structure

Export = tuple[Cells, Options, Names]
GOLD = "{question}_gold"
STATUS = "{question}.status"
UPLOAD_PREFIX = r"^(?:\S*/)?data/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?"  # random in each project
LABEL_STUDIO = r"(?!(id|annotator|annotation_id|.*ted_at|lead_time|agreement|history|_data_.*)$)"
POTATO_TYPED = r"scale_\d+|slider|text_box|select-one|selection|number"  # whose value is the answer
QUALTRICS = r"status|(ipadd|progress|finished|durat|recip|locat|extern|distr|userl).*|q\d.*text"


def mechanical_turk(cells: Cells, given: Options) -> Export:
    cells = cells.replace("{}", "")
    if "Answer.taskAnswers" in cells:  # a list of one form
        form = flattened(cells[["Answer.taskAnswers"]], ["Answer.taskAnswers.*"])
        form.columns = form.columns.str.replace(".taskAnswers", "")
        cells = pd.concat([cells.drop(columns="Answer.taskAnswers"), form], axis=1)
    # Answer.mood.glad.on and Answer.mood.sad.on, each true or false, are one Answer.mood.
    states = cells[_filled(cells, r"answer\..+\.")].map(str.lower)
    is_on = states.loc[:, states.isin(["true", "false", ""]).all()] == "true"
    buttons = pd.Series(list(is_on), list(is_on), str).str.extract(r"(.+?)\.([^.]+)(?:\.on)?$")
    for group, choices in buttons[buttons[0].duplicated(keep=False)].groupby(0)[1]:
        cells = cells.drop(columns=choices.index)
        cells[group] = [text(list(choices[row])) for row in is_on[choices.index].to_numpy()]
    is_rejected = _field(cells, "reject") != ""
    cells[LEFT_OUT] = _field(cells, "assignmentstatus").mask(is_rejected, "rejected")
    options = _options("HITId", "WorkerId", _filled(cells, r"answer\."))
    questions = options.columns
    usual = [name for name in questions if (cells[name] != "").mean() > 0.5] or questions
    items = [re.sub(r"\d+", "{task}", one[0], count=1) for one in headings.families(questions)]
    if (items or usual != questions) and not given.columns:
        cause = f"{preview(questions)} may be questions, remarks, or several items of one HIT."
        raise Undecided(cause, [{"columns": items or usual}, {"columns": questions}])
    return cells, options, _filled(cells, r"input\.")


def toloka(cells: Cells, given: Options) -> Export:
    is_rejected = _field(cells, "acceptverdict") == "-"
    cells[LEFT_OUT] = _field(cells, "assignmentstatus").mask(is_rejected, "rejected")
    questions, inputs = _filled(cells, "output:"), _filled(cells, "input:")
    for name in questions:
        cells[f"{name}_gold"] = _field(cells, headings.plain(name).replace("output", "golden", 1))
    # ASSIGNMENT:assignment_id is a page of items, so without a task id the inputs name the item.
    task = _filled(cells, "assignment:task_id") or inputs
    return cells, _options(task, "ASSIGNMENT:worker_id", questions, gold_column=GOLD), inputs


def appen(cells: Cells, given: Options) -> Export:
    """A question has a column for its known answers, and an input is the same in a unit's rows."""
    if not spelt(cells, "workerid"):
        raise ValueError("This is Appen's aggregated report, without votes. Download the full one.")
    fields = _filled(cells, "(?!_|.*_gold)")
    varying = _varying(cells, "unitid", fields)
    tested = [name for name in fields if f"{name}_gold" in cells] or fields
    questions = without(tested, without(tested, varying)) or tested
    cells[LEFT_OUT] = np.where(_field(cells, "tainted").str.lower() == "true", "tainted", "")
    for name in fields:
        cells[f"{name}_gold"] = cells.get(f"{name}_gold", "")
    options = _options("_unit_id", "_worker_id", questions, gold_column=GOLD)
    return cells, options, without(fields, varying + questions)


def label_studio_table(cells: Cells, given: Options) -> Export:
    """Its CSV and JSON-MIN, in which a control and an input look alike."""
    cells = cells.replace(UPLOAD_PREFIX, "", regex=True)
    cells[WORKER] = _field(cells, "annotator").replace("", "unknown")
    cells["id"] = _field(cells, "id")
    fields = without(_filled(cells, LABEL_STUDIO), [headings.CORNER])
    varying = _varying(cells, "id", fields)
    inputs = [name for name in without(fields, varying) if not splits(cells, "id", [FILE, name])]
    inputs = [name for name in inputs if not cells[name].str.match(r"\[?\{").any()]
    controls = varying or without(fields, inputs) or fields * bool(fields[1:])
    if controls[1:] and not (varying or given.columns):
        offers = [{"label_column": name} for name in controls]
        raise Undecided(f"{preview(controls)} could each be an answer or an input.", offers)
    return cells, _options("id", WORKER, controls), without(inputs, given.columns)


def label_studio_tasks(cells: Cells, given: Options) -> Export:
    data = text_table(_parsed(cells, "data")).rename(columns={"id": "data.id"})
    data = data.replace(UPLOAD_PREFIX, "", regex=True).set_axis(cells.index)
    tasks = pd.concat([data, cells[["id", FILE]]], axis=1).assign(ground_truth="")
    done = _parsed(cells, "annotations|completions")
    cells = with_rows(tasks, [[_annotation(one, given) for one in found] for found in done])
    controls = sorted(without(own(cells), tasks))
    # A rating or a note often accompanies a choice.
    choices = [name for name in controls if cells[name].str.contains('"choices"').any()]
    return cells, _options("id", WORKER, choices or controls), spelt(data, "dataid") or list(data)


def _annotation(annotation: dict, given: Options) -> dict:
    person = annotation.get("completed_by")
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    reason = KNOWN if annotation.get("ground_truth") else ""
    # Label Studio marks whatever was imported as ground truth, a model's guesses too.
    if reason and text(annotation.get("import_id")) and not given.gold_column:
        reason = "imported, and known answers only with `gold_column='ground_truth'`"
    if (annotation.get("reviews") or [{}])[-1].get("accepted") is False:
        reason = "rejected"
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        reason = "skipped"
    record: dict = {WORKER: text(person) or "unknown", LEFT_OUT: reason}
    for result in annotation.get("result") or []:
        if "value" in result:
            record.setdefault(result["from_name"], []).append(result["value"])
    return record


def zooniverse(cells: Cells, given: Options) -> Export:
    name, workflow = _field(cells, "username"), _field(cells, "workflowid")
    version = workflow + "@" + _field(cells, "workflowversion")
    # An anonymous name is an address. Many may share it, but on one item it has one vote.
    on_item = name + "#" + _field(cells, "subjectids")
    cells[WORKER] = name.mask(name.str.match("not-logged-in"), on_item)
    cells[LEFT_OUT] = np.where(_field(cells, "goldstandard").str.lower() == "true", KNOWN, "")
    if given.workflow:
        is_other = (workflow != given.workflow) & (version != given.workflow)
        cells[LEFT_OUT] = cells[LEFT_OUT].mask(is_other, "from another workflow")
    elif workflow.nunique() > 1:
        offers = [{"workflow": one} for one in workflow.unique()]
        raise Undecided(f"It holds the workflows {preview(workflow.unique())}.", offers)
    records = []
    for steps in map(list, map(_steps, _parsed(cells, "annotations"))):
        has_repeats = len(dict(steps)) < len(steps)  # each of which takes a row
        records.append([dict([step]) for step in steps] if has_repeats else [dict(steps)])
    rows = with_rows(cells, records)
    tasks = sorted(without(rows, cells))
    for task in tasks:
        rows[f"{task}.status"] = rows[LEFT_OUT].where(rows[task] != "", "without the task")
    return rows, _options("subject_ids", WORKER, tasks, status_column=STATUS), []


def _steps(steps: list) -> Iterator:
    """Each task with its answer. A combo holds other tasks, and an error holds none."""
    for step in steps:
        value = step.get("value")
        if '"task":' in text(value):
            yield from _steps(value)
        elif '"select_label":' in text(value):  # dropdowns, each within the last
            chosen = [part.get("label" if part.get("option") else "value") for part in value]
            yield step["task"], " > ".join(map(text, filter(None, chosen))) or []
        elif "task" in step:
            yield step["task"], [] if value in (None, "unknown answer label") else value


def prodigy(cells: Cells, given: Options) -> Export:
    label = "accept" if "accept" in cells else "answer"
    reasons = {"ignore": "skipped", "reject": "rejected" * (label == "accept")}
    cells[LEFT_OUT] = cells["answer"].map(reasons).fillna("")
    if _field(cells, "viewid").str.endswith("_manual").any() and label == "answer":
        label = "spans"  # which are refused as regions
    # The hash of the input leaves out the suggested label, and the replies to choose from.
    cells["options"] = list(map(_digest, _parsed(cells, "options")))
    task = ["_task_hash" if "spans" in cells else "_input_hash"]
    task += ["label"] * (_field(cells, "label").nunique() > 1)
    task += ["options"] * splits(cells, "options", ["_input_hash"], 0)
    worker = [*_filled(cells, "_annotator_id$"), *_filled(cells, "_session_id$"), FILE][0]
    return flattened(cells), _options(task, worker, [label]), []


def _digest(options: list) -> str:
    """A short name for a set of options, whatever their order and their scores."""
    shown = [(str(o.get("id")).lower(), *map(o.get, ["text", "html", "image"])) for o in options]
    return f"{zlib.crc32(str(sorted(map(str, shown))).encode()):08x}"


def argilla(cells: Cells, given: Options) -> Export:
    """Its flattened records have parallel lists, into which the nested ones are turned."""
    cells = flattened(cells)
    for name in _filled(cells, r"responses\."):
        responses, question = list(map(structure, cells.pop(name))), name.partition(".")[2]
        for end, key in {"": "value", ".users": "user_id", ".status": "status"}.items():
            cells[question + end] = [text([one.get(key) for one in row]) for row in responses]
    questions = [name.removesuffix(".users") for name in _filled(cells, r".*\.users$")]
    for name in questions:
        cells[f"{name}.status"] = cells.get(f"{name}.status", "")
    return cells, _options("id", "{question}.users", questions, status_column=STATUS), []


def potato(cells: Cells, given: Options) -> Export:
    """Each of its forms becomes its own table, which has a column for each field of a question."""
    if "instance_id_to_label_to_value" in cells:
        states = _parsed(cells, "instanceidtolabeltovalue")
        cells = with_rows(cells, [list(map(_potato_state, state.items())) for state in states])
    cells = flattened(cells)
    questions = []
    for name in _filled(cells, r"(?!span|behav|link|instance_id_).*(:::|\.)"):
        *_, question, field = re.split(r":::|\.", name)
        is_ticked = ~cells[name].str.lower().isin({"", "false"} - {field.lower()})
        choice = cells[name] if re.fullmatch(POTATO_TYPED, field) else field
        ticks = cells.get(question, "") + "|" + pd.Series(choice, cells.index).where(is_ticked, "")
        cells[question] = ticks.str.strip("|")
        questions.append(question)
    worker = [*spelt(cells, "user(id)?"), FILE][0]
    return cells, _options(spelt(cells, "(instance)?id")[:1], worker, questions), []


def _potato_state(item: tuple) -> dict:
    fields = {"{schema}:::{name}".format_map(field): value for field, value in item[1]}
    return {"instance_id": item[0]} | fields


def doccano(cells: Cells, given: Options) -> Export:
    """A file for each person, named after them. Its other fields are the item's own."""
    return cells, _options("id", FILE, ["label"]), spelt(cells, "text|data|filename")[:1]


# By patterns of which each must match a heading.
PLATFORMS = {
    r"hitid workerid answer\..+": ("Mechanical Turk", mechanical_turk),
    "assignment:worker_id": ("Toloka", toloka),
    "user_name annotations subject_ids": ("Zooniverse", zooniverse),
    "id annotator annotation_id": ("Label Studio", label_studio_table),
    "id data annotations|completions": ("Label Studio", label_studio_tasks),
    "_unit_id _worker_id|_trusted_judgments": ("Appen", appen),
    "_input_hash answer": ("Prodigy", prodigy),
    r"id .+\.responses\.users|responses .+\.users|fields": ("Argilla", argilla),
    "instance_id_to_label_to_value|label_annotations": ("Potato", potato),
    r"instance_id user|user_id spans|.+:::.+|\w+\.\w+": ("Potato", potato),
    "id label (?-i:Comments) text|data|filename": ("doccano", doccano),
}


def recognised(cells: Cells) -> str:
    """The key in `PLATFORMS` of the one whose export this is, or ""."""
    header = "\n".join(cells.columns)
    for marks in PLATFORMS:
        if all(re.search(f"(?im)^({mark})$", header) for mark in marks.split()):
            return marks
    return ""


def read_export(marks: str, cells: Cells, given: Options) -> tuple:
    """The table and its options, in which the user's choices come before the platform's."""
    name, platform = PLATFORMS[marks]
    try:
        cells, usual, inputs = platform(cells, given)
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        cause = f"It has the fields of a {name} export, but not its structure."
        raise Undecided(cause, [{"layout": "long"}]) from error
    if inputs and not given.task_column and cells[FILE].nunique() > 1:
        task = headings.named(cells, usual.task_column[0])
        _join_on_inputs(cells, task, inputs, name == "Label Studio")
    options = replace(given, layout="long", question=(), columns=given.columns or given.question)
    options.worker_column = FILE if given.layout else given.worker_column
    for role in ("columns", "task_column", "worker_column", "gold_column", "status_column"):
        setattr(options, role, getattr(options, role) or getattr(usual, role))
    return cells, options


def _join_on_inputs(cells: Cells, task: str, inputs: Names, is_local: bool) -> None:
    """An item that is posted again gets a new id. Label Studio numbers its people anew, too."""
    content = joined(cells[inputs]).array
    both = cells.assign(content=content)
    is_renamed = (
        splits(both, "content", [task], 0) or is_local and splits(both, FILE, ["content"], 0)
    )
    cells[task] = content if is_renamed else both.groupby("content")[task].transform("first").array
    if is_local and not splits(cells, WORKER, [FILE], 0) and splits(cells, FILE, [WORKER], 0):
        cells[WORKER] = cells[FILE]


def survey_responses(cells: Cells) -> Cells:
    """Qualtrics' export as a plain table with a row for each rater. Any other table as it is."""
    if not _field(cells.head(3), "responseid").str.match("R_").any():
        return cells
    cells = cells[_field(cells, "responseid").str.match("R_")]
    # A status is exported as its name or as its number.
    is_real = _field(cells, "status").str.fullmatch(r"(?i)|0|4|16|32|ip address|imported|offline")
    cells = cells.drop(columns=spelt(cells, QUALTRICS))
    cells[LEFT_OUT] = np.where(is_real, "", "a survey's preview, test or spam")
    if not headings.called(cells, "worker"):
        cells["respondent"] = _field(cells, "responseid")
    return cells


def _options(task: str | Names, worker: str, questions: Names, **more: Any) -> Options:
    questions = without(questions, headings.having(questions, "aside")) or questions
    return Options("long", questions, task, worker, **more)


def _filled(cells: Cells, start: str) -> Names:
    """The columns whose headings start with this pattern, in any case, unless they are empty."""
    return [name for name in own(cells) if re.match(f"(?i){start}", name) and cells[name].any()]


def _field(cells: Cells, name: str) -> Column:
    """The column with this plain heading, which is empty if the export lacks it."""
    found = spelt(cells, name)
    return cells[found[0]] if found else pd.Series("", cells.index)


def _parsed(cells: Cells, name: str) -> list:
    return [structure(cell) or {} for cell in _field(cells, name)]


def _varying(cells: Cells, task: str, names: Names) -> Names:
    """The columns that differ among the rows of an item."""
    return [name for name in names if splits(cells, name, [FILE, *spelt(cells, task)], 0)]
