"""What each command of `crowdgp` does."""

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from crowdgp import Questions, Scores, load_model
from crowdgp.analysis.evaluation import accuracy, fitted_model
from crowdgp.command.asking import command_line, settle
from crowdgp.command.fitting import fit_job, predict_file
from crowdgp.command.flags import say, with_flags
from crowdgp.command.inputs import read_job
from crowdgp.readers import Undecided
from crowdgp.report import folder
from crowdgp.report.report import Report, make_report, refuse_unused
from crowdgp.report.sheets import save_csv
from crowdgp.votes import KNOWN, positions

READ_BACK = ("labels.csv", "scores.csv", folder.AUDIT, folder.REVIEW)  # a run copies their answers
FOR_THE_FIT = ("out", "model", "embed", "questions", "max_per_worker")  # and not for reading


def fit(labels: list[Path], notice: str = "", **flags: Any) -> Report:
    options, job = flags, None
    while job is None:
        try:
            job = read_job(labels, **{key: options[key] for key in options.keys() - FOR_THE_FIT})
        except Undecided as refusal:
            options = options | settle(refusal, labels, options)
    pa.default_memory_pool().release_unused()  # the files' text, which the fit has no use for
    say("\n".join([str(job.report), *job.notes]))

    out, names = options["out"], folder.CLASS_FILES if job.questions else folder.PAIR_FILES
    limits = {name: options.get(name) for name in ("questions", "max_per_worker")}
    if isinstance(job.answers, Scores):
        refuse_unused("scores", **limits, review=options.get("review"), target_accuracy=job.target)
        names = folder.ITEM_FILES | {"scores.csv"}
    elif isinstance(job.answers, Questions):
        names = names | {"questions.csv"}
    answers = [path for kind in KNOWN for path in options.get(kind, [])]
    inputs = [*labels, *map(options.get, ("features", "items", "ids"))]
    inputs += [path for path in answers if path.name not in READ_BACK]
    with folder.locked(out), warnings.catch_warnings(record=True) as caught:
        folder.check_folder(out, names, inputs)
        model = fit_job(job, options.get("model"), options.get("embed"), say)
        report = make_report(model, job, **limits)
        report.notice, report.spell = notice, with_flags
        account = report.save(out)

    notes = [f"Note: {note}" for note in getattr(fitted_model(model), "notes_", [])]
    for message in dict.fromkeys(str(one.message) for one in caught):
        if message.split("': ")[-1] not in " ".join(notes):  # whichever question it names
            notes.append(f"warning: {message}")
    say("\n".join([*notes, "", account]))
    if options is not flags:
        say(f"Next time, run:\n  {command_line(labels, options)}")
    return report


def predict(model: Path, features: Path, out: Path | None = None, **options: Any) -> None:
    """`options` are those of `read_features`."""
    model = model / folder.MODEL if model.is_dir() else model
    if out is None:
        return save_csv(predict_file(load_model(model), features, **options), sys.stdout.buffer)
    if out.name in folder.FIT_FILES and (out.parent / folder.REPORT).exists():
        raise ValueError(f"{out} is the name of a fit's result. Choose another `out=`.")
    folder.check_folder(out.parent, [out.name], [model, features, options.get("ids")])
    table = predict_file(load_model(model), features, **options)
    kept = folder.write_files(out.parent, {out.name: partial(save_csv, table)})
    say("\n".join([*kept, f"Wrote the answers for {len(table):,} items to {out}"]))


def demo(out: Path) -> None:
    from crowdgp.datasets.demo import NOTICE, demo_tables  # slow to import

    inputs, (tables, truth) = out / "simulated-inputs", demo_tables()
    with folder.locked(out):
        folder.check_folder(out, [*folder.FIT_FILES, "predictions.csv"])
        writers = {name: partial(save_csv, table) for name, table in tables.items()}
        say("\n".join([NOTICE, *folder.write_files(inputs, writers)]))
        votes, features, audit, new_items = (inputs / name for name in tables)
        (digit,) = fit([votes], NOTICE, out=out, features=features, audit=[audit]).questions
        predict(out, new_items, out / "predictions.csv")
    unknown = ~digit.labels["known"].to_numpy()
    codes = positions(truth[digit.votes.tasks], digit.votes.classes)[unknown]
    ours = accuracy(digit.results.probas.to_numpy()[unknown], codes)
    vote = accuracy(digit.votes.counts()[unknown], codes)
    say(f"With this simulated crowd, {ours:.1%} of the labels are right; a vote gets {vote:.1%}.")
