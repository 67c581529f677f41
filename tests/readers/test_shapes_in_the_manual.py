"""Each example in the table of shapes is read by its command."""

import re
import shlex
from pathlib import Path

import pytest

from crowdgp.command.flags import parse
from crowdgp.readers import read_answers

MANUAL = (Path(__file__).parents[2] / "docs" / "reading.md").read_text(encoding="utf-8")
TABLE = re.search(r"(?m)^\| Shape \|.*\n.*\n((?:\|.*\n)+)", MANUAL)[1].splitlines()
CLASSES = "cat|dog|pass|fail"


@pytest.mark.parametrize("row", TABLE, ids=[row.split("|")[1].strip() for row in TABLE])
def test_an_example_is_read(row, save):
    shape, example, command = re.fullmatch(r"\| (.+) \| `(.+)` \| `(.+)` \|", row).groups()
    example = example.replace("`<br>`", "\n").replace(r"\|", "|")
    options = parse(["fit", "--out", "results", *shlex.split(command)])
    del options["command"], options["out"]
    paths = [save(example, name) for name in options.pop("labels")]
    y = read_answers(paths, **options).answers

    assert y.anonymous == bool(re.search("Counts|without workers", shape))
    assert set(y.classes) <= set(CLASSES.split("|"))
    header, _, body = example.partition("\n")
    if "Counts" in shape:
        n_votes = sum(map(int, re.findall(r",(\d+)", body)))
    else:
        known = body.count("\n") + 1 if "gold" in header else 0
        n_votes = len(re.findall(CLASSES, example)) - known
    assert y.n_votes == len(paths) * n_votes
