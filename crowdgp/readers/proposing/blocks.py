"""Blocks of columns that hold the same kind of answer, and the questions within them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from crowdgp.readers import columns
from crowdgp.readers.columns import RULING, SUMMARY, called, hint, mentioning, without
from crowdgp.readers.labels import MANY_CLASSES
from crowdgp.readers.proposing import evidence
from crowdgp.readers.proposing.evidence import FEW, Sample, Values, distinct

RATER = rf"({columns.PERSON}|ann|expert|participant|respondent)(\d+|[a-z])|[wr]\d+"
MAX_BLOCKS = 100
Parts = dict[str, tuple[str, str]]


@dataclass
class Block:
    """Columns that share their classes, and others that may belong with them."""

    names: list[str]
    doubtful: list[str]


def blocks(sample: Sample, names: list[str], layout: str) -> list[Block]:
    """The blocks among these columns, largest first, without the columns that only sum them up."""
    groups = _sharing_classes(sample.values(*names), names) if names else []
    lone = [group[0] for group in groups if len(group) == 1]
    unused = [name for name in names if not sample.filled(name).any() and not _is_other(name)]
    lone = [name for name in lone if not _is_other(name) and name not in unused]
    found = []
    for group in groups:
        if len(group) == 1:
            continue
        narrowed = _without_summaries if layout == "wide" else _without_routing
        block = narrowed(sample, _without_descriptions(sample, group))
        if len(block.names) > 1 and not _is_prose(sample, block.names):
            found.append(block)
    if found:
        _adopt(sample, found[0], lone, layout)
        kept = {*found[0].names, *unused}
        found[0].names = [name for name in names if name in kept]
    return found


def family(names: list[str]) -> list[str]:
    """The headings that differ from another only in a number, a letter or the row of a grid."""
    stems = list(map(_family_name, names))
    uses = Counter(stems)
    return [name for name, stem in zip(names, stems, strict=True) if uses[stem] > 1]


@lru_cache(maxsize=100_000)
def _family_name(name: str) -> str:
    return re.sub(r"\d+|[\W_][a-zA-Z]$| \[.*\]$|[\W_]|^[A-Z]{2}$", "", name)


def crossings(names: list[str]) -> Iterator[Parts]:
    """Both ways to read headings such as ann_tone, ann_style, bob_tone and bob_style."""
    words = [re.findall(r"[^\W\d_]+\d*|\d+", name) for name in names]
    for cut in (1, -1, 2, -2):
        starts, ends = [" ".join(w[:cut]) for w in words], [" ".join(w[cut:]) for w in words]
        if 1 < len(set(starts)) < len(names) == len(set(starts)) * len(set(ends)):
            yield dict(zip(names, zip(ends, starts, strict=True), strict=True))
            yield dict(zip(names, zip(starts, ends, strict=True), strict=True))
            return


def survey_questions(groups: list[list[str]], wording: Mapping[str, str]) -> Parts:
    """Each column's question and item. A survey words a question alike for each of its items."""
    questions: dict[str, list[str]] = {}
    for group in groups:
        stems = {name: _stem(wording.get(name, name)) for name in group}
        uses = Counter(stems.values())
        is_split = min(uses.values()) > 1 and all(" " in stem for stem in uses)
        for name in group:
            title = stems[name] if is_split else stems[group[0]]
            questions.setdefault(title if is_split or len(uses) == 1 else group[0], []).append(name)
    is_loop = len({len(names) for names in questions.values()}) == 1
    return {
        name: (question, str(place) if is_loop else name)
        for question, names in questions.items()
        for place, name in enumerate(names, 1)
        if len(questions) > 1
    }


def _stem(wording: str) -> str:
    """A heading without the number of its item: the same for each item of one question."""
    return " ".join(re.sub(r"\(\d+\)$|(?<![A-Za-z\d])\d+_?|(?<=[a-z])\d+", "", wording).split())


def _sharing_classes(values: Values, names: list[str]) -> list[list[str]]:
    # Sliders seldom hit the same number, so all but small whole numbers go by their size.
    sizes = np.round(2 * np.log2(1 + np.abs(values.numbers)))
    is_measure = (values.numbers % 1 > 0) | (np.abs(values.numbers) > FEW)
    tokens = pd.factorize(np.where(is_measure, sizes.astype(object), values.classes))[0]
    rows, places = np.nonzero(values.codes >= 0)
    at = (places, tokens[values.codes[rows, places]])
    uses = sparse.csr_array((np.ones(len(rows)), at), (len(names), len(tokens)))
    used = (uses > 0).astype(int)
    n_values, n_answers = used.sum(axis=1), uses.sum(axis=1)
    left = n_values > 0
    groups: list[list[str]] = []
    # A labelling rule names its one class or is silent.
    is_single = left & ((values.codes == values.codes.max(axis=0)) | (values.codes < 0)).all(axis=0)
    while left.any() and len(groups) < MAX_BLOCKS:
        group = np.arange(len(names)) == np.where(left, n_values, np.inf).argmin()
        if not groups and 2 * is_single.sum() > left.sum():
            group = is_single
        size = 0
        while group.sum() > size:  # take in each column whose answers are mostly the group's
            known, size = group @ used > 0, group.sum()
            is_like = (2 * (uses @ known) > n_answers) | (2 * (used @ known) >= n_values)
            group = group | (left & is_like)
        groups.append([names[at] for at in np.flatnonzero(group)])
        left &= ~group
    return sorted(groups, key=len, reverse=True)


def _is_other(name: str) -> bool:
    """Whether a heading speaks of something else than one worker's or one item's answers."""
    return hint(name, "label") < 0 and hint(name, "worker") < 1 and len(columns.words(name)) < 4


def _is_prose(sample: Sample, names: list[str]) -> bool:
    values = sample.values(*names)
    is_text = np.isnan(values.numbers).any()
    return bool(is_text and len(values.classes) > max(FEW, (values.codes >= 0).sum() / 3))


def _accord(sample: Sample, name: str, others: list[str]) -> float:
    """How far the rows that share a value of this column share the others' answers."""
    codes = sample.values(*others).codes
    rows, places = np.nonzero((codes >= 0) & sample.filled(name)[:, None])
    alpha = evidence.agreement(sample.ids(name)[rows], rows, codes[rows, places])[0]
    return max(alpha - 1 / len(codes), 0)


def _without_descriptions(sample: Sample, names: list[str]) -> list[str]:
    """Without columns that share the classes by accident, as a batch's or a list's number does."""
    others = without(filter(_is_other, names), family(names))
    rest = without(names, others)
    return without(names, [n for n in others if len(rest) > 1 and _accord(sample, n, rest) < 0.1])


def _without_routing(sample: Sample, names: list[str]) -> Block:
    """Without a question that everyone answers, and that says which others they are asked."""
    filled = sample.values(*names).codes >= 0
    pattern = pd.factorize(np.array([row.tobytes() for row in filled], dtype=object))[0]
    is_full = filled.mean(axis=0) > 1.5 * np.median(filled.mean(axis=0))
    rows, routing = np.arange(len(pattern)), []
    for at in np.flatnonzero(is_full & filled.all(axis=0))[:FEW]:
        if evidence.beyond_noise(*evidence.agreement(sample.ids(names[at]), rows, pattern)) > 0.6:
            routing.append(names[at])
    return Block(without(names, routing), [])


def _without_summaries(sample: Sample, names: list[str]) -> Block:
    """Without the columns that follow from the annotators' votes, or that rule on them."""
    heads = columns.hinted(names, "label")  # as label is, beside label1 and label2
    alike = without(family(names), heads)
    strangers = without(names, alike)
    kind = f"({columns.ANSWER}|decision|code|standard|vote)?"
    rulings = called(strangers, f"{kind}({RULING}|groundtruth){kind}|correctanswer")
    suspects = without(mentioning(strangers, f"{SUMMARY}|{RULING}"), rulings)
    voters = without(names, rulings + suspects + heads)
    names = without(names, rulings)
    if not voters or (len(voters) == 1 and len(suspects) < 2):  # nothing to test a suspect against
        initials = [name for name in suspects if len(name) <= 3]
        return Block([name for name in names if voters and name in voters + initials], [])
    basis = voters if len(voters) > 1 else names
    names = without(names, [n for n in suspects if _follows(sample, n, without(basis, [n])) >= 0])
    block = Block(names, [])
    for name in without(names, alike)[::-1][:FEW]:
        rest = without(block.names, [name])
        is_misnamed = _is_other(name) or name in heads
        if len(rest) > 1 and (is_misnamed or _is_odd(sample, name, rest)):
            block = Block(rest, [name, *block.doubtful])
    return block


def _is_odd(sample: Sample, name: str, others: list[str]) -> bool:
    """Whether a column follows from the others, or is unrelated to them and unlike them too."""
    codes = sample.values(name, *others).codes
    has_own = np.isin(codes[:, 0], [-1, *np.unique(codes[:, 1:])], invert=True).mean() > 0.2
    is_few = len(codes) > FEW and codes.max() < MANY_CLASSES
    are_alike = family(others) == others or all(hint(one, "label") > 0 for one in others)
    is_unlike = is_few and (has_own or (are_alike and hint(name, "label") <= 0))
    is_unrelated = is_unlike and _accord(sample, name, others) < 0.01
    return is_unrelated or _follows(sample, name, others) >= FEW


def _follows(sample: Sample, name: str, others: list[str]) -> int:
    """On how many disputed rows a column proves a function of the others; -1 if it is none."""
    codes = sample.values(name, *others).codes
    own, votes = codes[:, 0], np.sort(codes[:, 1:], axis=1)
    if (codes[:, 1:] == own[:, None]).all(axis=0).any():
        return 0  # a copier proves nothing
    most = pd.DataFrame(votes).where(votes >= 0).mode(axis=1)
    is_decided = (most.count(axis=1) == 1).to_numpy()
    pattern = evidence.together(*(votes[is_decided] + 1).T)
    if distinct(pattern, own[is_decided] + 1) > distinct(pattern):
        return -1
    is_disputed = ((votes != votes[:, -1:]) & (votes >= 0)).any(axis=1)[is_decided]
    return int(is_disputed.sum() - distinct(pattern[is_disputed]))


def _adopt(sample: Sample, block: Block, lone: list[str], layout: str) -> None:
    """In place. A column with classes of its own may be a worker's spelling, or an odd item."""
    n_classes = len(sample.values(*block.names).classes)
    alike = set(family(block.names + lone))
    for name in without(lone, mentioning(lone, f"{SUMMARY}|{RULING}")):
        is_few = len(sample.values(name).classes) <= n_classes + 1 and hint(name, "label") >= 0
        if layout == "raters":
            is_doubtful = is_few and len(block.names) < 5 * n_classes
        else:
            is_named = name in alike or bool(called([name], f"{RATER}|{columns.FREQUENCY}"))
            is_doubtful = is_named or (is_few and _accord(sample, name, block.names) > 0.15)
        if layout == "raters" and name in alike and not called([name], r"q\d+"):
            block.names.append(name)
        elif is_doubtful:
            block.doubtful.append(name)
