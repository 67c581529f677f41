"""Labels as people type them: in any case, with several ticked, or with a word for no answer."""

import json
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import pandas as pd

from crowdgp.votes.ids import as_text

# Answers that decline to answer. "None" and "NA" can be classes, so they are not here.
NO_ANSWER = ("skip", "skipped", "unsure", "nan", "#n/a")
SUSPECT = ("na", "n/a", "none", "null", "-", "?")


def key(label: str) -> str:
    """What two spellings of one class, or of one name, have in common."""
    text = " ".join(as_text(unicodedata.normalize("NFKC", label)).casefold().split())
    return text.removesuffix(".") or text


def common_spellings(labels: pd.Series, preferred: Iterable[str] = ()) -> dict[str, str]:
    """Each spelling's class: a preferred spelling, or else the one most often used."""
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    classes: dict[str, str] = {}
    for label in [*map(as_text, preferred), *counts.index]:
        classes.setdefault(key(label), as_text(label))
    return {label: classes[key(label)] for label in counts.index}


def unpack(label: str) -> list[str]:
    """The choices in a cell, which platforms write as ["a", "b"] or {"choices": ["a", "b"]}."""
    with suppress(json.JSONDecodeError):
        value = (
            json.loads(label)
            if label.startswith(('["', '{"', "[]")) or _is_number_list(label)
            else None
        )
        value = value.get("choices") if isinstance(value, dict) else value
        if isinstance(value, list):
            return [as_text(choice) for choice in value] or [""]
    return [label]


def _is_number_list(label: str) -> bool:
    return label.startswith("[") and label.strip("[]").replace(",", "").replace(" ", "").isdigit()
