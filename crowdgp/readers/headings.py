"""What headings mean, and which columns an option names. Nothing here looks at a value."""

import re
from collections.abc import Iterable
from functools import lru_cache

from crowdgp.readers.cells import Names
from crowdgp.votes import preview

# Columns that the reader adds to a table.
ROW = "(row)"
KEY = "(key)"
FILE = "(file or sheet)"
FOLDER = "(folder)"
LEFT_OUT = "(left out)"
WORKER = "(worker)"
KNOWN = "known answers, not votes"  # a reason to be left out
CORNER = "column1"  # a first column without a heading
# A heading means what its last word does. Plurals count, and docs/reading.md lists these words.
WORDS = {
    "worker": "worker annotator rater judge coder user username participant evaluator reviewer "
    "labeler labeller assessor respondent observer grader marker scorer viewer listener reader "
    "expert physician doctor volunteer contributor performer turker voter by",
    "label": "label answer response rating annotation verdict score vote judgment judgement choice "
    "decision grade value class category sentiment winner preference chosen outcome result",
    "item": "task item instance example sample unit object image img pic picture photo clip video "
    "audio file filename url doc document post tweet essay stimulus case patient",
    "text": "text sentence content prompt question title system model condition",
    "question": "criterion criteria aspect dimension metric tag",
    "count": "count n freq frequency",
    "aside": "time timestamp ts date at duration second age gender sex session assignment batch "
    "split comment note remark reason reasoning rationale explanation feedback confidence status "
    "rejected cancelled round run trial",
    "summary": "gold golden truth gt pred prediction maj majority consensus final adjudicated "
    "agree agreement mean average avg median total sum std",
    "id": "id idx index uid uuid qid pid key no num number",
    "name": "name email address",
}
ROLES = {word + s: role for role in WORDS for word in WORDS[role].split() for s in ("", "s")}
ANY_WORKER = re.compile(rf"\b(({WORDS['worker'].replace(' ', '|')})s?\b|(ann?o?t?|[rwj]|human) #)")
SIDES = r"\b(a|b|1|2|left|right|first|second|winner|loser)\b"
WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[A-Z]|\d+")
RUN_TOGETHER = re.compile(r"\b(?!(?:in)?valid)(\w{3,})(id)\b")  # workerid
remembered = lru_cache(100_000)


@remembered
def words(heading: str) -> str:
    return RUN_TOGETHER.sub(r"\1 \2", " ".join(WORD.findall(heading)).lower())


@remembered
def plain(heading: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading).casefold()


@remembered
def stem(heading: str) -> str:
    """Its words with # for each number or else for a lone letter, as in `Rater 1` and `rater_b`."""
    found = words(re.sub(r" \(\d+\)$", "", heading))  # a repeated heading has been numbered
    return re.sub(r"\d+" if re.search(r"\d", found) else r"(?<= )\w\b|^\w(?= )", "#", found)


@remembered
def role(heading: str) -> str:
    """A key of `WORDS`, where "id" is an item's id, or "" if the heading says nothing."""
    if heading in (CORNER, KEY):
        return "id"
    found = stem(".".join(heading.split(".")[-2:])).replace("#", "").split()  # a path's end
    if found[4:] or "?" in heading:
        return ""
    *earlier, before, last = "", "", *(ROLES.get(word, "") for word in found)
    if last == "id" and before in ("label", "aside") and "." not in heading:
        return "id" if "comment" in found else "aside"
    if (last == "id" and before in ("worker", "question")) or (last == "name" and found[1:]):
        return before
    if {"summary", "count"} & {*earlier, before}:
        return "summary"
    return "" if last == "summary" and not before and " " in heading else last  # Dana Gold


def is_worker(heading: str) -> bool:
    """Whether a heading speaks of a worker, as `r1` and `annotator2_label` do."""
    return bool(ANY_WORKER.search(stem(heading)))


def without(names: Iterable, unwanted: Iterable) -> Names:
    others = set(unwanted)
    return [name for name in names if name not in others]


def own(names: Iterable) -> Names:
    """A file's columns, without those that say where a row came from."""
    return without(names, [ROW, FILE, FOLDER, LEFT_OUT, WORKER])


def spelt(names: Iterable, pattern: str) -> Names:
    """The headings whose plain form is the pattern."""
    matches = re.compile(pattern).fullmatch
    return [name for name in names if matches(plain(name))]


def having(names: Iterable, roles: str) -> Names:
    """The headings that have one of these roles, which have bars between them."""
    return [name for name in own(names) if role(name) in roles.split("|")]


def called(names: Iterable, roles: str) -> Names:
    """Those of them that are not one of a family."""
    found = having(names, roles)
    return without(found, sum(families(found), []))


def families(names: Iterable) -> list[Names]:
    """Groups of headings that differ only in a number or a letter, or are repeated."""
    found: dict = {}
    for name in names:
        found.setdefault(stem(name), []).append(name)
    return [members for members in found.values() if members[1:]]


def item_ids(names: Iterable) -> Names:
    """The headings that name the item most plainly."""
    ids = without(called(names, "id"), [CORNER, KEY])
    outer = [name for name in ids if role(name.rpartition(".")[0]) != "label"]  # not answers.id
    ranks = [
        spelt(names, "(task|item)(id)?"),
        without(outer, spelt(outer, "u?u?id|idx|index|no")),
        outer,
        called(names, "item"),
        spelt(names, "key") + ids,
        spelt(names, ".*(question|text|sentence|prompt)"),
    ]
    return next(filter(None, ranks), spelt(names, CORNER))


def sides(names: Iterable) -> list[Names]:
    """Pairs of headings such as `model_a` and `model_b`, in the order of `SIDES`."""
    pairs: dict = {}
    for name in sorted(names, key=lambda name: words(name).replace("winner", "a")):
        pairs.setdefault(re.sub(SIDES, "#", words(name)), []).append(name)
    return [pair for pair in pairs.values() if len(pair) == 2]


def named(names: Iterable, chosen: str) -> str:
    """The heading that the user means, in any case, with or without the rest of its path."""
    if chosen in names:
        return chosen
    found = spelt(names, plain(chosen)) if "*" not in chosen else []
    for path in (rf"(?i).*[.:]{re.escape(chosen)}", rf"(?i)(.*[.:])?{re.escape(chosen)}\..*"):
        found = found or [name for name in names if re.fullmatch(path, name)]
    if len(found) != 1:
        raise ValueError(f"There is no column {chosen!r} among {preview(own(names), 30)}.")
    return found[0]


def matching(names: Iterable, chosen: Iterable) -> dict[str, dict]:
    """The columns that names, ranges and patterns mean, each with the fields in its heading.

    >>> matching(["id", "ann_tone", "q1", "q2"], ["{worker}_{question}", "q1..q2"])
    {'ann_tone': {'question': 'tone', 'worker': 'ann'}, 'q1': {}, 'q2': {}}
    """
    places = {name: place for place, name in enumerate(names)}
    found: dict = {}
    for one in chosen:
        first, _, last = one.partition("..")
        if one in places:
            found[one] = {}
        elif first in places and last in places:
            found |= dict.fromkeys(list(places)[places[first] : places[last] + 1], {})
        else:
            found |= _by_pattern(own(places), one) or {named(places, one): {}}
    return found


def _by_pattern(names: Names, pattern: str) -> dict:
    regex = re.escape(pattern).replace(r"\*", ".*").replace(r"\{n\}", r"(?P<n>\d+)")
    regex = re.sub(r"\\{(worker|question|task|label)\\}", r"(?P<\1>.+?)", regex)
    matches = filter(None, map(re.compile(f"(?is){regex}").fullmatch, names))
    # A pattern without {question} is a question of its own, named by the rest of the pattern.
    question = {"question": re.sub(r"\{\w+\}", "", pattern).strip(" _.-") or "answer"}
    return {one[0]: one.groupdict() and question | one.groupdict() for one in matches}
