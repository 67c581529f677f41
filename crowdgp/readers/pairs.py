"""Comparisons: which columns hold a pair and its winner, and what each verdict says."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowdgp.readers import columns, labels, nested
from crowdgp.readers.cells import recoded, texts_of
from crowdgp.readers.columns import LIKELY, all_named, hinted, named, plain, without
from crowdgp.readers.parts import ROW, Options, Schema, Table, Undecided
from crowdgp.readers.proposing.evidence import sampled

SIDES = {"left": "right", "first": "second", "a": "b", "1": "2"}
TIE = "(tie|draw|equal|same|both|neither).*"


def schema(table: Table, options: Options) -> Schema | None:
    """The schema of a table of comparisons, if the user says that it is one or its values do."""
    is_asked = options.pair or options.kind == "comparisons"
    if not is_asked and (options.order or options.scores or options.tags or options.columns):
        return None
    found = [all_named(table.cells, options.pair)] if options.pair else _facing(list(table.cells))
    cells = sampled(table.cells) if found else table.cells
    cells = nested.flattened(cells) if is_asked else cells
    of_items = options.kind or options.task_column or options.by or options.text_column
    for pair in found:
        names = without(cells, pair)
        chosen = [options.label_column] if options.label_column else options.columns
        winners = [name for name in names[:50] if _is_winner(cells, pair, name)]
        if is_asked and chosen:
            winners = all_named(cells, chosen)
        elif chosen:
            winners = [name for name in winners if plain(name) == plain(chosen[0])]
        winners = winners if chosen else hinted(winners, "label") or winners
        task = hinted(names, "task", 1)[:1]
        if winners and options.task_column:
            task = all_named([*cells, ROW], options.task_column)
        if winners and (is_asked or _is_arena(cells, pair, winners, task if of_items else [])):
            workers = hinted(without(names, [*winners, *task]), "worker", LIKELY)
            workers = all_named(cells, texts_of(options.worker_column)) or workers
            layout = "wide" if len(winners) > 1 and not options.worker_column else "long"
            worker = next(iter(workers), None) if layout == "long" else None
            question = options.question_column and named(names, options.question_column)
            return Schema(layout, (*task,) or (ROW,), worker, (*winners,), question, pair=(*pair,))
    if is_asked:
        raise Undecided(
            "No pair of columns with its winner was found. Name them with `pair=` and "
            "`label_column=`. A winner is left, right, tie, or the name of one of the pair."
        )
    return None


def sides(verdicts: pd.Series, left: pd.Series, right: pd.Series, pair: Sequence[str]) -> pd.Series:
    """Each verdict as left, right or tie, unless it is the winner's own name or means nothing."""
    words = dict.fromkeys(SIDES, "left") | dict.fromkeys(SIDES.values(), "right")
    # 1 and 2 are places only under such headings: elsewhere 1 may follow 0.
    words = {word: side for word, side in words.items() if word.isalpha() or word in "".join(pair)}
    words |= {plain(pair[0]): "left", plain(pair[1]): "right"}

    def side(verdict: str) -> str:
        word = plain(labels.unwrapped(verdict))
        return "tie" if re.fullmatch(TIE, word) else words.get(word, verdict)

    said = recoded(verdicts, side)
    is_name = (verdicts == left) | (verdicts == right)
    is_side = said.isin(["left", "right"])
    if is_name.sum() < is_side.sum():  # so "A" is the first of the pair, though an item is called A
        is_name &= ~is_side
    return said.mask(is_name, np.where(verdicts == left, "left", "right"))


def _facing(names: list[str]) -> list[list[str]]:
    """Headings such as model_a and model_b, or left and right."""
    by_words = {tuple(re.findall(r"[a-z]+|\d+", name.lower())): name for name in names[:50]}
    mirrored = {words: tuple(SIDES.get(word, word) for word in words) for words in by_words}
    return [
        [by_words[words], by_words[other]]
        for words, other in mirrored.items()
        if other != words and other in by_words
    ]


def _is_winner(cells: pd.DataFrame, pair: list[str], name: str) -> bool:
    said = sides(cells[name], cells[pair[0]], cells[pair[1]], pair)[cells[name] != ""]
    is_verdict = said.isin(["left", "right", "tie"]).mean() > 0.75
    return bool(is_verdict and columns.hint(name, "label") >= 0)


def _is_arena(cells: pd.DataFrame, pair: list[str], winners: list[str], task: list[str]) -> bool:
    """Whether the same things meet in many pairs, and `task` makes no item of each pair's votes."""
    if ROW in task:
        return False
    left, right = (cells[name] for name in pair)
    recur = left.isin(right).any() and (left == right).mean() < 0.05
    again = cells.duplicated(task) if task else pd.Series(False, cells.index)
    is_item = again.any() and again.equals(cells.duplicated(list({*task, *pair})))
    winner, *others = winners
    # Of three annotators' columns, the third often repeats one of the other two.
    is_named = columns.hint(winner, "label") > 0 or not cells[winner].isin(left).any()
    return bool(recur and is_named and not (others or is_item) and _is_winner(cells, pair, winner))
