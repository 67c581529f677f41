"""Zooniverse's CSV of classifications."""

from collections.abc import Iterator

from crowdgp.readers.cells import recoded, spread, structures
from crowdgp.readers.columns import asked, has, named, optional
from crowdgp.readers.labels import key
from crowdgp.readers.parts import Answers, Options, Table, Undecided
from crowdgp.votes.ids import preview

NAME = "Zooniverse"


def recognises(table: Table, options: Options) -> bool:
    return has(table.cells, "user_name", "annotations", "subject_ids")


def read(table: Table, options: Options) -> Iterator[Answers]:
    cells = table.cells
    steps = structures(optional(cells, "annotations")).map(lambda found: list(_steps(found or [])))
    workflow = optional(cells, "workflow_id")
    version = workflow + "@" + optional(cells, "workflow_version")
    wanted = (workflow == options.workflow) | (version == options.workflow) | (not options.workflow)
    if not wanted.any():
        raise ValueError(
            f"The workflows are {', '.join(version.unique())}, not {options.workflow}."
        )
    task, worker = named(cells, "subject_ids"), named(cells, "user_name")
    # An anonymous name is an address. Many may share it, but on one item it has one vote.
    is_anonymous = cells[worker].str.startswith("not-logged-in")
    people = cells[worker].mask(is_anonymous, cells[worker] + "#" + cells[task])
    is_known = recoded(optional(cells, "gold_standard"), key) == "true"
    for label in asked(sorted({name for found in steps[wanted] for name, _ in found}), options):
        given = steps.map(lambda found, t=label: [{t: value} for name, value in found if name == t])
        was_asked = given.map(bool)
        if len(workflows := workflow[was_asked & wanted].unique()) > 1:
            offers = [{"workflow": name} for name in workflows]
            raise Undecided(f"The workflows {preview(workflows, 10)} have a task {label}.", offers)
        known = is_known & wanted & was_asked
        reason = was_asked.map({True: "", False: f"without task {label}"})
        reason = reason.mask(known, "known answers, not votes").where(
            wanted, "from another workflow"
        )
        values = spread(given)[label]
        rows = values.index
        long = cells.assign(**{worker: people}).loc[rows]
        long = long.assign(**{label: values, "gold_standard": values.where(known.loc[rows], "")})
        yield Answers(NAME, long, [task], worker, label, "gold_standard", reason.loc[rows])


def _steps(steps: list[dict]) -> Iterator[tuple[str, object]]:
    """Each task with its answer. A combo holds other tasks, and an error holds none."""
    for step in steps:
        value = step.get("value")
        parts = [p for p in (value if isinstance(value, list) else [value]) if isinstance(p, dict)]
        if any("task" in part for part in parts):
            yield from _steps(parts)
        elif any("select_label" in part for part in parts):  # dropdowns, each within the last
            yield (
                step["task"],
                " > ".join(str(part["label"]) for part in parts if part.get("label")),
            )
        elif "task" in step:
            yield step["task"], value
