"""What the report claims about groups, and about the level of α."""

import numpy as np
import pandas as pd
import pytest

from crowdgp import Annotations, EachQuestion, Questions, agreement, make_report, read_annotations
from crowdgp.baselines import MajorityVote

WORDS = ["poor", "fair", "good", "great", "superb"]


def ratings(seed=0):
    """Items x workers, from 1 to 5. Most misses are near ones."""
    rng = np.random.default_rng(seed)
    return (rng.uniform(1, 5, (200, 1)) + rng.normal(0, 0.5, (200, 3))).round().clip(1, 5)


def report_on(questions, **options):
    y = Questions(questions)
    return make_report(EachQuestion(MajorityVote()).fit(None, y), y, **options)


def test_a_rubric_of_ratings_names_its_level_and_asks_for_the_order():
    report = report_on({name: Annotations.from_matrix(ratings(name)) for name in (0, 1)})
    table = report.tables["questions.csv"]
    assert (table["alpha"] < 0.6).all() and not table["unclear"].any()
    assert set(table["level"]) == {"nominal"}
    assert "declare order=" in str(report) and "ordinal α 0.8" in report._repr_html_()


def test_an_ordered_categorical_keeps_its_order():
    scale = pd.CategoricalDtype([*WORDS, "unsure"], ordered=True)
    wide = pd.DataFrame(np.array(WORDS)[ratings().astype(int) - 1]).astype(scale)
    long = (
        wide.rename_axis("task").reset_index().melt("task", var_name="worker", value_name="label")
    )
    expected = agreement(Annotations.from_matrix(ratings(), order=range(1, 6)))
    for y in (
        Annotations.from_matrix(wide, "unsure"),
        Annotations.from_frame(long, missing="unsure"),
    ):
        assert y.classes.tolist() == WORDS
        assert (agreement(y).level, agreement(y).alpha) == ("ordinal", expected.alpha)


def test_real_allows_for_the_number_of_questions():
    passed = np.arange(200) % 100 < np.repeat([42, 58], 100)
    y, system = Annotations.from_matrix(passed[:, None]), np.repeat(["a", "b"], 100)
    one, five = (report_on(dict.fromkeys(range(n), y), by=system).tables for n in (1, 5))
    assert one["differences.csv"]["real"].all() and not five["differences.csv"]["real"].any()


def test_by_names_the_column_that_was_read_and_no_other():
    table = pd.DataFrame({"task": range(8), "worker": "ann", "label": ["x", "y"] * 4})
    y = read_annotations(table.assign(site=[*"NNNNSSSS"]), by="site")
    model = MajorityVote().fit(None, y)
    assert set(make_report(model, y, by="site").tables["shares.csv"]["group"]) == {"N", "S"}
    with pytest.raises(ValueError, match="not the name 'no such column'"):
        make_report(model, y, by="no such column")
