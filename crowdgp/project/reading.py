"""The readers' results, in the form that a job takes them."""

from types import SimpleNamespace
from typing import Any

import pandas as pd

from crowdgp.readers import read_annotations
from crowdgp.readers.items import _by_id, _one_table
from crowdgp.readers.parts import Options, blamed_on


def read_answers(paths: Any, **options: Any) -> Any:
    y = read_annotations(paths, **options)
    return SimpleNamespace(answers=y, report=y.report, texts=y.texts, keys=None, prompts=None)


def read_item_table(source: Any, **options: Any) -> pd.DataFrame:
    table = _one_table(source, Options(**options))
    with blamed_on(table.name):
        cells, key = _by_id(table, Options(**options))
    return cells.drop(columns=key)
