"""The command line: from flags to Python's options, and from options back to flags.

It imports nothing heavy, so that help is quick.
"""

import re
import shlex
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from ast import literal_eval
from functools import partial
from pathlib import Path
from typing import Any

from crowdgp import __version__

MODELS = (  # each is named as its kind of record in a saved file
    *("crowdgp", "rff", "vff", "svgpcr", "ircm", "vgpcr", "gp-mv", "rodrigues", "raykar"),
    *("yan", "dawid-skene", "ebcc", "mace", "majority-vote"),
)
LIST_FLAGS = ("--task-column", "--columns", "--question", "--order", "--missing", "--map", "--show")
LAYOUTS = "long", "wide", "raters", "counts", "slots", "files"

_TEXT = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_OPTION = re.compile(rf"`([a-z_]+)=(True|\d+|{_TEXT}|[\[{{](?:{_TEXT}(?:[,:] )?)*[\]}}])?`")


def parse(arguments: list[str]) -> dict[str, Any]:
    """The `command`, and only those options that were given."""
    options = vars(_parser().parse_args(_one_value_each(arguments)))
    if "map" in options:
        options["map"] = dict(options["map"])
    return options


def say(message: str) -> None:
    print(with_flags(message), file=sys.stderr, flush=True)


def with_flags(message: str) -> str:
    """A message with each `option=value` in backticks written as the command line takes it.

    >>> with_flags("Pass `task_column=['id', 'my system']` `map={'1': 'left'}`, or `sheet=`.")
    "Pass --task-column id 'my system' --map 1=left, or --sheet."
    """
    return _OPTION.sub(lambda found: as_flag(found[1], literal_eval(found[2] or "True")), message)


def as_flag(option: str, value: Any) -> str:
    flag = "--" + option.replace("_", "-")
    if isinstance(value, dict):
        value = [f"{given}={meant}" for given, meant in value.items()]
    given = value if isinstance(value, list | tuple) else [value]
    values = [str(one) for one in given if one is not True]
    if option in ("gold", "audit", "review") or any(re.match(r"-\D", text) for text in values):
        return shlex.join(f"{flag}={text}" for text in values) or flag
    return shlex.join([flag, *values])


def _one_value_each(arguments: list[str]) -> list[str]:
    """Bind a list's values to its flag, so that they may start with a minus and end at a file.

    >>> _one_value_each(["--map", "-1=left", "1=right", __file__])[:2]
    ['--map=-1=left', '--map=1=right']
    """
    bound: list[str] = []
    flag = None  # whose list is open
    for argument in arguments:
        is_file = re.search(r"\.\w{2,7}$", argument) and Path(argument).is_file()
        if not flag or re.match("--|-h$", argument) or (is_file and bound[-1] != flag):
            flag = argument if argument in LIST_FLAGS else None
            bound.append(argument)
        elif bound[-1] == flag:
            bound[-1] = f"{flag}={argument}"
        else:
            bound.append(f"{flag}={argument}")
    return bound


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _share(text: str) -> float:
    share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 < share < 1:
        raise ArgumentTypeError(f"{text!r} is not a share such as 0.95 or 95%")
    return share


def _renaming(text: str) -> list[str]:
    if "=" not in text:
        raise ArgumentTypeError(f"{text!r} is not of the form FROM=TO")
    return text.rsplit("=", 1)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="crowdgp", description="Learn from noisy crowd labels.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="{fit,predict,demo}")

    def command(name: str, does: str) -> ArgumentParser:
        return commands.add_parser(name, help=does, description=does, argument_default=SUPPRESS)

    fit = command("fit", "Infer the labels, judge the workers and train a classifier.")
    add = fit.add_argument
    add("labels", nargs="+", type=Path, metavar="LABELS", help="tables of votes, or exports")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--features", type=Path, metavar="FILE", help="a table with a task id and numbers, or text")
    add("--text-column", metavar="NAME", help="learn from this text, in --features or in LABELS")
    add("--embed", metavar="MODEL", help="add a sentence encoder's vectors; a name or a folder")
    add_files = partial(add, type=Path, action="append", metavar="FILE")
    add_files("--audit", help="true answers for a random sample, such as a filled audit.csv")
    add_files("--review", help="true answers for all the items checked, such as review.csv")
    add_files("--gold", help="true answers for any other items, such as a corrected labels.csv")
    add("--target-accuracy", type=_share, metavar="SHARE", help="say what is left to prove it")
    add("--show", nargs="+", action="extend", metavar="NAME", help="columns for an expert to see")
    add("--items", type=Path, metavar="FILE", help="a table of columns to show, by task")
    add("--model", type=str.lower, choices=MODELS, metavar="NAME", help=", ".join(MODELS))
    add("--questions", type=_count, metavar="N", help="the length of the sheets of questions")
    add("--max-per-worker", type=_count, metavar="N", help="the most that one worker is asked")

    add = fit.add_argument_group("reading the votes (see docs/reading.md)").add_argument
    add_name = partial(add, metavar="NAME")
    add_list = partial(add_name, nargs="+", action="extend")
    rows = "long has a row for each vote, raters for each annotator, and the others for each item"
    add("--layout", choices=LAYOUTS, help=f"{rows}; files has a file or sheet for each annotator")
    add_list("--columns", help="those that hold the votes")
    add_name("--worker-column")
    add_name("--label-column", help="or a platform's question, control or task key")
    add_name("--count-column", help="how many votes each row stands for")
    add_name("--question-column", help="a column that names each row's question")
    add_list("--question", help="only these of several")
    add_name("--gold-column", help="of known answers beside the votes, or none")
    add_list("--order", metavar="CLASS", help="from lowest to highest")
    add_name("--by", help="a column that puts each item in a group")
    add_name("--paired-by", help="a column with each item's prompt, to pair the groups")
    add("--workflow", metavar="ID[@VERSION]", help="the Zooniverse workflow")
    add_list("--missing", nargs="*", metavar="WORD", help="no vote, in place of skip, unsure, ...")
    add_list("--map", type=_renaming, metavar="FROM=TO", help="read one answer as another")
    add("--verdict", metavar="PATTERN", help="a regular expression that finds the answer in prose")
    add("--split-multiple", action="store_true", help="share a vote among several ticked labels")
    add("--repeats", choices=("share", "latest"), help="what a worker's repeated answers count as")
    add("--tags", action="store_true", help="make a yes-or-no question of each label ticked")
    add("--scores", action="store_true", help="the answers are numbers on a scale, not classes")
    add("--as-classes", action="store_true", help="each answer is a class, just as it stands")
    add("--pair", nargs=2, metavar=("LEFT", "RIGHT"), help="the columns of two compared items")

    predict = command("predict", "Label new items with a fitted model.")
    add = predict.add_argument
    add("model", type=Path, metavar="MODEL", help="model.skops, or the folder that holds it")
    add("features", type=Path, metavar="FEATURES", help="a table with the columns it was fitted on")
    add("--out", type=Path, metavar="FILE", help="a CSV file; by default, standard output")

    for reading in (fit, predict):
        add = reading.add_argument_group("reading any file").add_argument
        add("--task-column", nargs="+", action="extend", metavar="NAME", help="of the item's id")
        add("--ids", type=Path, metavar="FILE", help="the task id of each row of .npy features")
        add("--separator", metavar="CHARACTER", help="between cells, such as ';' or tab")
        add("--encoding", metavar="NAME", help="of text files; by default UTF-8")
        add("--sheet", metavar="NAME", help="of a workbook that has several")

    demo = command("demo", "Do it all on handwritten digits with a simulated crowd.")
    demo.add_argument("--out", type=Path, required=True, metavar="DIR")
    return parser
