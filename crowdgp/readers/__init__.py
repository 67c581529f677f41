"""Reading votes, features and known answers from the files that people have.

Headings and options decide how a table is read. Values may only refuse a reading, or suggest one.
docs/architecture.md follows a file through the modules. Advice names an option in backticks, as
Python spells it, and the command line turns that into a flag.
"""

from collections.abc import Iterable
from typing import Any

from crowdgp.readers.items import read_features  # noqa: F401
from crowdgp.readers.options import Options, Undecided  # noqa: F401
from crowdgp.readers.pipeline import read
from crowdgp.readers.sources import Source
from crowdgp.votes import Annotations, Comparisons, Job, Questions, Scores

Sources = Source | Iterable[Source]


def read_annotations(paths: Sources, **options: Any) -> Annotations:
    """Read tables of votes, or the exports of labelling platforms. Ids and labels become text.

    The headings and the options decide how a table is read. If they leave it open, `Undecided`, a
    `ValueError`, shows the columns and the options for a few readings, with the counts of each.
    docs/reading.md shows every layout and platform.

    Parameters
    ----------
    paths : path, DataFrame, or a list of them
        CSV, TSV, Excel, Parquet, JSON or JSON Lines, or a zip or folder of them, read as one.
    layout : {"long", "wide", "raters", "counts", "slots", "files"}, optional
        A row for each vote; a column for each annotator; a row for each rater; a column for each
        class; a column for each unnamed vote; a file or sheet for each annotator.
    columns : list of str, optional
        The columns that hold the votes. They may be given as ``"Q*"``, as ``"first..last"``, or by
        a pattern such as ``"{worker}_{question}"``.
    task_column : str or list of str, optional
        The item's id. Several columns are joined into one id by " | ".
    worker_column, label_column : str, optional
        `label_column` also picks one of a platform's questions.
    question_column : str, optional
        A column that names the question of each row.
    count_column : str, optional
        A column that says how many votes each row stands for.
    question : str, optional
        The question to read, of a file that holds several.
    gold_column : str, optional
        The column of known answers, or "none". By default, one that is called gold.
    text_column : str, optional
        A column to return as `texts`. By default, one that is called text.
    by : str, optional
        A column that puts each item in a group.
    show : list of str, optional
        Columns that an expert needs to judge an item. `read_answers` returns them as `shown`.
    order : list, optional
        The classes from lowest to highest.
    map : dict, optional
        Answers to read as others, such as ``{"1": "left"}``.
    verdict : str, optional
        A regular expression that finds the verdict in a longer answer.
    as_classes : bool
        Take each answer as a class, though it looks like a score, prose or several ticks.
    repeats : {"share", "latest"}
        Whether a worker's answers on one item share a vote, or only the latest counts.
    workflow : str, optional
        The Zooniverse workflow, as "2030" or with its version as "2030@27.36".
    missing : list, optional
        Answers that are no vote, in place of skip, skipped, unsure, nan and #N/A.
    split_multiple : bool
        Share a worker's vote among the labels that they ticked, instead of refusing several.
    separator, encoding, sheet : str, optional
        Of text files, and of a workbook that has several sheets.

    Returns
    -------
    Annotations
        With `gold`, `groups`, `ordered` and `anonymous` set, and with `texts` and
        a `report` to print.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"id": ["a", "b"], "ann": ["Yes", "no"], "bob": ["yes", "unsure"]})
    >>> y = read_annotations(table, order=["no", "yes"])
    >>> y.counts().tolist(), dict(y.report.left_out)
    ([[0.0, 2.0], [1.0, 0.0]], {"skipped, with the answer 'unsure'": 1})
    """
    return read(paths, Options(**options, kind="classes")).answers


def read_questions(paths: Sources, **options: Any) -> Questions:
    """Read the answers to several questions about the same items.

    Parameters
    ----------
    paths : path, DataFrame, or a list of them
    tags : bool
        Turn ticked lists into a question for each tag, with the classes "no" and "yes".
    question : list of str, optional
        The questions to read. By default, all whose answers are classes.
    **options
        Those of `read_annotations`. `order` applies to each question that is on its scale.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"task": "a", "worker": ["ann", "bob"], "label": ["cat|dog", "cat"]})
    >>> list(read_questions(table, tags=True))
    ['cat', 'dog']
    """
    return read(paths, Options(**options, kind="questions")).answers


def read_scores(paths: Sources, **options: Any) -> Scores:
    """Read numbers, such as a slider's, from any layout and with the options of `read_annotations`.

    Examples
    --------
    >>> import pandas as pd
    >>> read_scores(pd.DataFrame({"task": "a", "worker": ["ann", "bob"], "score": [7.5, 2]})).values
    array([7.5, 2. ])
    """
    options["scores"] = True
    return read(paths, Options(**options)).answers


def read_comparisons(
    paths: Sources, left_column: str = "", right_column: str = "", **options: Any
) -> Comparisons:
    """Read verdicts on which of two items is the better.

    Parameters
    ----------
    paths : path, DataFrame, or a list of them
    left_column, right_column : str, optional
        The two items. By default, headings such as left and right, or model_a and model_b.
    **options
        Those of `read_annotations`. `label_column` holds the winner: "left", "right", "tie", the
        heading of the winner's column, or its name. `task_column` holds the prompt.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"model_a": ["x", "y"], "model_b": ["y", "z"], "judge": "ann"})
    >>> read_comparisons(table.assign(winner=["model_b", "tie (bothbad)"])).outcomes
    array([0. , 0.5])
    """
    options.setdefault("pair", [left_column, right_column] if left_column else [])
    return read(paths, Options(**options, kind="comparisons")).answers


def read_answers(paths: Sources, **options: Any) -> Job:
    """Read classes, several questions, scores or comparisons: whichever the files hold.

    The options are those of `read_annotations`, with `paired_by` for a column of prompts.
    `tags=True`, `scores=True` and `pair=[left, right]` say which kind it is.

    Examples
    --------
    >>> import pandas as pd
    >>> read_answers(pd.DataFrame({"task": "a", "worker": ["ann", "bob"], "label": "cat"})).answers
    Annotations(2 votes; 1 items, 2 workers, 1 classes)
    """
    return read(paths, Options(**options))
