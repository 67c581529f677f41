"""What each command of `crowdgp` does."""

import io
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from crowdgp.analysis.evaluation import accuracy
from crowdgp.files import atomic_path
from crowdgp.persistence import load_model
from crowdgp.project.inputs import read_project
from crowdgp.project.job import fit_project, predict_file
from crowdgp.project.outputs import AUDIT, FILES, write_csv, write_outputs
from crowdgp.project.reading_flags import with_flags
from crowdgp.project.result import Result
from crowdgp.project.summary import summary
from crowdgp.votes.ids import positions


def fit(
    labels: list[Path],
    out: Path,
    model: str = "crowdgp",
    embed: str | None = None,
    questions: int | None = None,
    max_per_worker: int | None = None,
    notice: str = "",
    **options: Any,
) -> Result:
    """`options` are those of `read_project`."""
    inputs = [*labels, *options.get("gold", []), options.get("features"), options.get("ids")]
    _refuse_to_overwrite([out / name for name in FILES if name != AUDIT], inputs)
    if out.is_file():
        raise ValueError(f"`out=` must be a folder, but {out} is a file.")
    project = read_project(labels, **options)
    say("\n".join(project.account))
    result = fit_project(project, model, say, embed)
    result = replace(result, n_questions=questions, max_per_worker=max_per_worker, notice=notice)
    written = write_outputs(result, out)
    for note in getattr(result.model, "notes_", []):
        say(f"Note: {note}")
    say("".join(f"\n{topic}: {text}" for topic, text in summary(result).items()) + "\n")
    if AUDIT not in written:
        say(f"Left {out / AUDIT} as it is, since someone has worked on it.")
    say(f"Wrote {', '.join(written)} to {out}")
    return result


def predict(model: Path, features: Path, out: Path | None = None, **options: Any) -> None:
    """`options` are those of `read_features`."""
    model = model / "model.skops" if model.is_dir() else model
    _refuse_to_overwrite([out] if out else [], [model, features, options.get("ids")])
    table = predict_file(load_model(model), features, **options)
    if out is None:
        write_csv(table, data := io.BytesIO())
        print(data.getvalue().decode(), end="")
        return
    with atomic_path(out) as partial, partial.open("wb") as file:
        write_csv(table, file)
    say(f"Wrote {len(table):,} labels to {out}")


def demo(out: Path) -> None:
    from crowdgp.project.demo import NOTICE, write_demo_inputs  # slow to import

    say(NOTICE)
    inputs = out / "simulated-inputs"
    truth = write_demo_inputs(inputs)
    votes, features, gold = (inputs / f"{name}.csv" for name in ("votes", "features", "gold"))
    result = fit([votes], out, notice=NOTICE, features=features, gold=[gold])
    predict(out, inputs / "new-items.csv", out / "predictions.csv")
    unknown = result.audit.known < 0
    codes = positions(truth[result.y.tasks], result.y.classes)[unknown]
    ours, majority = (
        accuracy(probas[unknown], codes)
        for probas in (result.model.probas_.to_numpy(), result.counts)
    )
    say(
        f"With this simulated crowd, {ours:.1%} of the labels are right; "
        f"majority vote gets {majority:.1%}."
    )


def say(message: str) -> None:
    print(with_flags(message), file=sys.stderr, flush=True)


def _refuse_to_overwrite(outputs: list[Path], inputs: list[Path | None]) -> None:
    for path in filter(None, inputs):
        if path.exists() and any(output.exists() and output.samefile(path) for output in outputs):
            raise ValueError(f"The output would replace your input {path}. Choose another `out=`.")
