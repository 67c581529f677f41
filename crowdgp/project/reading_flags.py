"""The command line's flags for reading files. It imports nothing heavy, so that help is quick."""

import ast
import re
import shlex
from argparse import ArgumentParser
from pathlib import Path

LAYOUTS = ("long", "wide", "raters", "counts", "files")
LIST_FLAGS = ("--task-column", "--columns", "--question", "--order", "--missing")
_TEXT = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ARGUMENT = re.compile(rf"`([a-z_]+)=(True|\d+|{_TEXT}|\[(?:{_TEXT}(?:, )?)*\])?`")


def add_vote_flags(parser: ArgumentParser) -> None:
    """Add the options of `read_project`, other than its files and `text_column`."""
    add = parser.add_argument_group("reading the votes (see docs/reading.md)").add_argument
    add(
        "--layout",
        choices=LAYOUTS,
        help="long: a row for each vote; wide: a column for each annotator; raters: a row for "
        "each; counts: a column for each class; files: a file or sheet for each annotator",
    )
    add("--columns", nargs="+", action="extend", metavar="NAME", help="those that hold the votes")
    add("--worker-column", metavar="NAME")
    add("--label-column", metavar="NAME", help="or a platform's question, control or task key")
    add("--question-column", metavar="NAME", help="a column that names each row's question")
    add("--question", nargs="+", action="extend", metavar="NAME", help="only these of several")
    add("--gold-column", metavar="NAME", help="of known answers beside the votes, or none")
    add("--order", nargs="+", action="extend", metavar="CLASS", help="from lowest to highest")
    add("--by", metavar="NAME", help="a column that puts each item in a group")
    add("--paired-by", metavar="NAME", help="a column with each item's prompt, to pair the groups")
    add("--workflow", metavar="ID[@VERSION]", help="the Zooniverse workflow")
    add(
        "--missing",
        nargs="*",
        action="extend",
        metavar="WORD",
        help="answers that are no vote, in place of: skip skipped unsure nan #n/a",
    )
    add("--split-multiple", action="store_true", help="share a vote among several ticked labels")
    add(
        "--repeats",
        choices=("share", "latest"),
        help="a worker's answers on one item share a vote (the default), or the latest counts",
    )
    add("--tags", action="store_true", help="make a yes-or-no question of each label ticked")
    add("--scores", action="store_true", help="the answers are numbers on a scale, not classes")
    add("--pair", nargs=2, metavar=("LEFT", "RIGHT"), help="the columns of two compared items")
    add_file_flags(parser)


def add_file_flags(parser: ArgumentParser) -> None:
    """Add the options of `read_features`, which apply to every file."""
    add = parser.add_argument_group("reading any file").add_argument
    add(
        "--task-column",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="the item's id; several columns make one key",
    )
    add("--ids", type=Path, metavar="FILE", help="the task id of each row of .npy features")
    add("--separator", metavar="CHARACTER", help="between cells, such as ';' or tab")
    add("--encoding", metavar="NAME", help="of text files; by default UTF-8")
    add("--sheet", metavar="NAME", help="of a workbook that has several")


def end_lists_at_files(arguments: list[str]) -> list[str]:
    """Keep a flag that takes a list from taking the file that follows it.

    >>> end_lists_at_files(["--task-column", "id", __file__])[0]
    '--task-column=id'
    """
    result: list[str] = []
    start = None  # of the list that is open
    for argument in arguments:
        if start is not None and len(result) > start + 1 and _is_table(argument):
            result[start:] = [f"{result[start]}={value}" for value in result[start + 1 :]]
            start = None
        elif argument.startswith("--"):
            start = len(result) if argument in LIST_FLAGS else None
        result.append(argument)
    return result


def with_flags(message: str) -> str:
    """A message with each `argument=value` in backticks written as the command line takes it.

    >>> with_flags("Pass `task_column=['id', 'my system']` `split_multiple=True`, or `sheet=`.")
    "Pass --task-column id 'my system' --split-multiple, or --sheet."
    """

    def flag(match: re.Match[str]) -> str:
        name, value = "--" + match[1].replace("_", "-"), ast.literal_eval(match[2] or "True")
        values = [] if value is True else value if isinstance(value, list) else [str(value)]
        if any(re.match(r"-\D", text) for text in values):  # argparse would take it for a flag
            return shlex.join(f"{name}={text}" for text in values)
        return shlex.join([name, *values])

    return _ARGUMENT.sub(flag, message)


def _is_table(argument: str) -> bool:
    return bool(re.search(r"\.\w{2,7}$", argument)) and Path(argument).is_file()
