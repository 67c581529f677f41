"""The `crowdgp` command."""

import argparse
import sys
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from crowdgp.analysis.evaluation import accuracy
from crowdgp.files import atomic_path
from crowdgp.persistence import load_model
from crowdgp.project import demo
from crowdgp.project.inputs import Project, read_project
from crowdgp.project.job import MODELS, Result, fit_project, predict_file
from crowdgp.project.outputs import FILES, probability_table, write_csv, write_outputs
from crowdgp.readers.spelling import NO_ANSWER
from crowdgp.votes.ids import positions
from crowdgp.workers.confusions import vote_shares


def main(arguments: list[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    command = options.pop("command")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            command(**options)
    except (ValueError, OSError, MemoryError) as error:
        _say("crowdgp: error: " + " ".join(str(error).split()))
        return 1
    except KeyboardInterrupt:
        _say("crowdgp: interrupted")
        return 130
    return 0


def fit(labels: list[Path], out: Path, model: str, **options: Any) -> None:
    inputs = [*labels, options.get("features"), options.get("gold")]
    _refuse_to_overwrite([out / name for name in FILES], [path for path in inputs if path])
    if out.is_file():
        raise ValueError(f"--out must be a folder, but {out} is a file.")
    _fit_and_write(read_project(labels, **options), model, out)


def predict(model: Path, features: Path, out: Path | None = None, **options: Any) -> None:
    model = model / "model.skops" if model.is_dir() else model
    _refuse_to_overwrite([out] if out else [], [model, features])
    table = probability_table(predict_file(load_model(model), features, **options))
    if out is None:
        write_csv(table, sys.stdout)
        return
    with atomic_path(out) as partial:
        write_csv(table, partial)
    _say(f"Wrote {len(table):,} labels to {out}")


def run_demo(out: Path) -> None:
    inputs = out / "simulated-inputs"
    truth = demo.write_demo_inputs(inputs)
    project = read_project(inputs / "votes.csv", inputs / "features.csv", gold=inputs / "gold.csv")
    project.account.insert(0, demo.NOTICE)
    model = _fit_and_write(project, "crowdgp", out).model
    predict(out, inputs / "new-items.csv", out / "predictions.csv")
    unknown = positions(project.y.tasks, project.gold.index) < 0
    codes = positions(truth[project.y.tasks], model.classes_)[unknown]
    ours, majority = (
        accuracy(probas[unknown], codes)
        for probas in (model.probas_.to_numpy(), vote_shares(project.y))
    )
    _say(
        f"With this simulated crowd, {ours:.1%} of the labels are right; "
        f"majority vote gets {majority:.1%}."
    )


def _fit_and_write(project: Project, model: str, out: Path) -> Result:
    _say("\n".join(project.account))
    result = fit_project(project, model, _say)
    if result.check:
        _say(
            f"Known answers, cross-validated: {result.check['model']:.1%}; "
            f"majority vote: {result.check['majority']:.1%}."
        )
    write_outputs(result, out)
    _say(f"Wrote {', '.join(FILES)} to {out}")
    return result


def _refuse_to_overwrite(outputs: list[Path], inputs: list[Path]) -> None:
    for path in inputs:
        if path.exists() and any(output.exists() and output.samefile(path) for output in outputs):
            raise ValueError(f"The output would replace your input {path}. Choose another --out.")


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"crowdgp: error: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="crowdgp", description="Learn from noisy crowd labels.")
    parser.add_argument("--version", action="version", version=version("crowdgp"))
    commands = parser.add_subparsers(required=True, metavar="{fit,predict,demo}")

    def command(name: str, action: Any, summary: str) -> Any:
        sub = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        sub.set_defaults(command=action)
        return sub.add_argument

    add = command("fit", fit, "Infer the labels, judge the workers and train a classifier.")
    add(
        "labels",
        nargs="+",
        type=Path,
        metavar="LABELS",
        help="tables of votes, or platform exports",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--features", type=Path, metavar="FILE", help="a table with a task id and numbers, or text")
    add(
        "--text-column",
        metavar="NAME",
        help="learn from this text, in --features or else in LABELS",
    )
    add("--gold", type=Path, metavar="FILE", help="a table with a task id and its known answer")
    add(
        "--model",
        default="crowdgp",
        type=str.lower,
        choices=MODELS,
        metavar="NAME",
        help=", ".join(MODELS),
    )
    add("--worker-column", metavar="NAME")
    add(
        "--label-column",
        metavar="NAME",
        help="also a Label Studio control or a Zooniverse task key",
    )
    add("--wide", action="store_true", help="each annotator has a column")
    add("--workflow", metavar="ID[@VERSION]", help="the Zooniverse workflow")
    add(
        "--missing",
        nargs="*",
        metavar="WORD",
        help=f"answers that are no vote, in place of: {' '.join(NO_ANSWER)}",
    )
    add("--split-multiple", action="store_true", help="share a vote among several ticked labels")
    _add_file_options(add)

    add = command("predict", predict, "Label new items with a fitted model.")
    add("model", type=Path, metavar="MODEL", help="model.skops, or the folder that holds it")
    add("features", type=Path, metavar="FEATURES", help="a table with the columns it was fitted on")
    add("--out", type=Path, metavar="FILE", help="a CSV file; by default, standard output")
    _add_file_options(add)

    add = command("demo", run_demo, "Do it all on handwritten digits with a simulated crowd.")
    add("--out", type=Path, required=True, metavar="DIR")
    return parser


def _add_file_options(add: Any) -> None:
    add("--task-column", metavar="NAME")
    add("--encoding", metavar="NAME", help="of text files; by default UTF-8")
    add("--sheet", metavar="NAME", help="of a workbook that has several")
