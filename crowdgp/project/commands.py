"""What each command of `crowdgp` does."""

import io
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from crowdgp.analysis.evaluation import accuracy
from crowdgp.persistence import load_model
from crowdgp.project.audit_sheet import AUDIT
from crowdgp.project.folder import FIT_FILES, MODEL, REPORT, check_folder, write_files
from crowdgp.project.inputs import read_project
from crowdgp.project.job import (
    Result,
    choose_model,
    fit_project,
    kind_of,
    predict_file,
    write_outputs,
)
from crowdgp.project.reading_flags import with_flags
from crowdgp.project.sheets import save_csv, write_csv
from crowdgp.votes.ids import positions

READ_BACK = ("labels.csv", "scores.csv", AUDIT)  # whose answers a new run copies into its own


def fit(
    labels: list[Path],
    out: Path,
    model: str | None = None,
    embed: str | None = None,
    questions: int | None = None,
    max_per_worker: int | None = None,
    notice: str = "",
    **options: Any,
) -> Result:
    """`options` are those of `read_project`."""
    project = read_project(labels, **options)
    pa.default_memory_pool().release_unused()  # the files' text, which the fit has no use for
    say("\n".join(project.account))
    chosen = choose_model(project, model)
    names = [*kind_of(chosen).FILES, REPORT, MODEL]
    answers = [*options.get("gold", []), *options.get("audit", [])]
    inputs = [*labels, options.get("features"), options.get("ids")]
    _refuse_to_replace(out, names, inputs + [one for one in answers if one.name not in READ_BACK])
    check_folder(out, names)
    with warnings.catch_warnings(record=True) as caught:  # some of them are notes too
        result = fit_project(project, chosen, out, embed, questions, max_per_worker, say)
    written = write_outputs(result, out, notice)
    for note in result.notes:
        say(f"Note: {note}")
    for message in dict.fromkeys(str(one.message) for one in caught):
        if message.split("': ")[-1] not in " ".join(result.notes):  # whichever question it names
            say(f"warning: {message}")
    say("".join(f"\n{section.name}: {section.sentence}" for section in result.sections) + "\n")
    say("\n".join(written))
    return result


def predict(model: Path, features: Path, out: Path | None = None, **options: Any) -> None:
    """`options` are those of `read_features`."""
    model = model / MODEL if model.is_dir() else model
    if out is not None:
        _refuse_to_replace(out.parent, [out.name], [model, features, options.get("ids")])
        if out.name in FIT_FILES and (out.parent / REPORT).exists():
            raise ValueError(f"{out} is the name of a fit's result. Choose another `out=`.")
        check_folder(out.parent, [out.name])
    table = predict_file(load_model(model), features, **options)
    if out is None:
        data = io.BytesIO()
        write_csv(table, data)
        print(data.getvalue().decode(), end="")
        return
    kept = write_files(out.parent, {out.name: partial(save_csv, table)})
    say("\n".join([*kept, f"Wrote the answers for {len(table):,} items to {out}"]))


def demo(out: Path) -> None:
    from crowdgp.project.demo import NOTICE, write_demo_inputs  # slow to import

    say(NOTICE)
    check_folder(out, [*FIT_FILES, "predictions.csv"])
    inputs = out / "simulated-inputs"
    truth = write_demo_inputs(inputs, say)
    votes, features, audit = (inputs / f"{name}.csv" for name in ("votes", "features", "gold"))
    result = fit([votes], out, notice=NOTICE, features=features, audit=[audit])
    predict(out, inputs / "new-items.csv", out / "predictions.csv")
    (y,) = result.project.votes.values()
    unknown = ~result.project.is_known
    codes = positions(truth[y.tasks], y.classes)[unknown]
    ours = accuracy(result.model.results().probas.to_numpy()[unknown], codes)
    majority = accuracy(y.counts()[unknown], codes)
    say(
        f"With this simulated crowd, {ours:.1%} of the labels are right; "
        f"majority vote gets {majority:.1%}."
    )


def say(message: str) -> None:
    print(with_flags(message), file=sys.stderr, flush=True)


def _refuse_to_replace(folder: Path, names: list[str], inputs: list[Path | None]) -> None:
    outputs = [folder / name for name in names if (folder / name).exists()]
    for path in filter(None, inputs):
        if path.exists() and any(map(path.samefile, outputs)):
            raise ValueError(
                f"The output would replace your input {path}. Rename it, or choose another `out=`."
            )
