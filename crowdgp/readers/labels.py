"""Labels as people type them: in any case, with several ticked, or with a word for no answer."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal

import pandas as pd

from crowdgp.readers.cells import recoded, structure, text
from crowdgp.readers.parts import Options, advice
from crowdgp.votes.ids import as_text, preview

# Answers that decline to answer. "None" and "NA" can be classes, so they are not here.
NO_ANSWER = ("skip", "skipped", "unsure", "nan", "#n/a")
MARKS = ("na", "n/a", "<na>", "null", ".", "-", "--", "?", "\u2013", "\u2014")  # none is a number
NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]\d\d)?", re.ASCII)  # 007 is a code
JOINS = "|#;\n"
CHOICE_KEYS = ("choices", "choice", "labels", "label", "taxonomy", "rating", "selected", "number")
REGION_KEYS = {"x", "x1", "points", "start", "start_offset", "rle"}


def settled(
    rows: pd.DataFrame, files: list[str], options: Options, notes: list[str]
) -> pd.DataFrame:
    """A row for each tick, one spelling for each class, and a reason for each that is no vote."""
    counted = rows["left_out"] == ""
    label = rows["label"] if counted.all() else rows["label"].where(counted, "")
    ticked = ticks(label.unique().tolist(), options)
    if several := [answer for answer, made in ticked.items() if len(made) > 1]:
        if not options.split_multiple:
            first = rows[label.isin(several)].iloc[0]
            place = f" of {files[first['file']]}" if len(files) > 1 else ""
            raise ValueError(
                f"Row {first['row']}{place} has several labels ticked in one answer: "
                f"{preview(ticked[first['label']])}. Pass {advice(split_multiple=True)} to give "
                "each an equal share of that worker's vote. If it is one class, rename it."
            )
        rows = rows.assign(label=label.astype(object).map(ticked))
        rows = rows.explode("label", ignore_index=True)
        label = rows["label"].fillna("").astype(str)
    elif any(made != [answer] for answer, made in ticked.items() if answer):
        label = recoded(label, lambda answer: "".join(ticked[answer]))
    names = common_classes(label, options.order)
    if merged := [f"{spelt} → {name}" for spelt, name in names.items() if spelt != name]:
        label = recoded(label, names.__getitem__)
        notes.append(f"Spellings merged: {preview(merged, 10)}.")
    reasons = {n: f"skipped, with the answer {n!r}" for n in no_answers(names.values(), options)}
    reasons[""] = "empty"
    left_out = rows["left_out"]
    if reasons.keys() & names.values():
        left_out = left_out.where(left_out != "", recoded(label, lambda n: reasons.get(n, "")))
    return rows.assign(label=label, left_out=left_out)


def key(name: str) -> str:
    """What two spellings of one name have in common."""
    spelt = " ".join(as_text(unicodedata.normalize("NFKC", name)).casefold().split())
    return spelt.removesuffix(".") or spelt


def class_key(label: str) -> str:
    """The same for a class, where +1, 1.00 and true are 1."""
    spelt = key(label).replace("\u2212", "-").replace("\u2019", "'")
    if NUMBER.fullmatch(spelt) and len(spelt) < 20:
        return f"{Decimal(spelt).normalize() + 0:f}"
    return {"true": "1", "false": "0"}.get(spelt, spelt)


def common_names(names: pd.Series) -> dict[str, str]:
    """For each spelling of a name, the one most often used."""
    usual: dict[str, str] = {}
    return {name: usual.setdefault(key(name), as_text(name)) for name in _by_use(names)}


def common_classes(labels: pd.Series, preferred: Iterable[str] = ()) -> dict[str, str]:
    """For each spelling of a class, the preferred one, or else the one most often used."""
    usual = {class_key(name): name for name in preferred}
    spellings: dict[str, list[str]] = {}
    for label in _by_use(labels):
        spellings.setdefault(class_key(label), []).append(label)
    for shared, used in spellings.items():
        respelt = len(used) > 1 or "e" in used[0].lower()  # as a sheet writes 2E+00
        is_number = all(map(NUMBER.fullmatch, used))
        usual.setdefault(shared, shared if is_number and respelt else as_text(used[0]))
    return {label: usual[shared] for shared, used in spellings.items() for label in used}


def no_answers(labels: Iterable[str], options: Options) -> set[str]:
    """The labels that are no vote: words for that, a sheet's errors, and marks among numbers."""
    keys = {label: class_key(label) for label in labels if label}
    absent = set(map(class_key, NO_ANSWER if options.missing is None else options.missing))
    if options.missing is None or len(options.missing):
        absent |= {"#ref!", "#value!", "#div/0!", "#name?"}
        others = set(keys.values()) - absent - set(MARKS)
        if others and all(map(NUMBER.fullmatch, others)):
            absent |= set(MARKS)
    absent -= set(map(class_key, options.order))
    return {label for label in keys if keys[label] in absent}


def ticks(
    labels: Iterable[str], options: Options, classes: Iterable[str] = ()
) -> dict[str, list[str]]:
    """The choices in each answer, be they in a list, in an object or joined in one text."""
    made = {label: choices(structure(label)) for label in labels}
    single = {class_key(choice) for found in made.values() for choice in found}
    single |= set(map(class_key, classes))
    # A part that leads one answer and follows in another is a class, though it is never alone.
    joins = [re.split(f"[{JOINS}]", label) for label in made if made[label] == [label]]
    leading = {class_key(parts[0]) for parts in joins}
    single |= leading & {class_key(part) for parts in joins for part in parts[1:]}
    whole = set(map(class_key, [*options.order, *classes]))
    for label, found in made.items():
        if found != [label] or class_key(label) in whole:
            continue
        # Commas also stand in a class's name, so there every part must be a class.
        for marks, enough in ((JOINS, any), (",;", any if options.split_multiple else all)):
            parts = [part for part in map(str.strip, re.split(f"[{marks}]", label)) if part]
            if len(parts) > 1 and enough(class_key(part) in single for part in parts):
                made[label] = list(dict.fromkeys(parts))
        if options.split_multiple and made[label] == [label] and re.search(r"\S[|\n]\S", label):
            made[label] = re.split(r"[|\n]", label)
    return made


def choices(value: object) -> list[str]:
    """The classes that an answer names. An object that names none stays as its JSON."""
    refuse_region(value)
    if isinstance(value, Mapping):
        if all(isinstance(tick, bool) for tick in value.values()):
            return [name for name, tick in value.items() if tick]
        found = [name for name in CHOICE_KEYS if name in value]
        return choices(value[found[0]]) if found else [text(value)]
    if isinstance(value, list):  # in which a list is a path through a taxonomy
        nested = ([" > ".join(choices(v))] if isinstance(v, list) else choices(v) for v in value)
        return list(dict.fromkeys(choice for found in nested for choice in found))
    return [text(value)] if text(value) else []


def refuse_region(value: object) -> None:
    if is_region(value):
        raise ValueError(
            f"The answers mark regions, as drawings and spans of text do: {text(value)[:60]}. "
            "Only a class for the whole item can be read; `label_column=` picks another question."
        )


def is_region(value: object) -> bool:
    if isinstance(value, list):  # doccano's span: start, end, class
        return [type(part) for part in value] == [int, int, str]
    if not isinstance(value, Mapping):
        return False
    return any(not isinstance(value[name], bool) for name in REGION_KEYS & value.keys())


def _by_use(values: pd.Series) -> list[str]:
    counts = values.value_counts().sort_index()
    return counts.sort_values(ascending=False, kind="stable").index.tolist()
