"""A quick part of the table of claims, and the table that is published."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import designs
from support.designs import PARTS, designs_of, measure, verdicts

RUNS = 6
RESULTS = Path(__file__).parents[2] / "results/paper"


@pytest.mark.parametrize("part", PARTS)
def test_no_claim_of_a_part_is_plainly_overconfident(part):
    """A few runs of each design say little, so each claim is pooled over the designs."""
    cells = measure(part, RUNS).groupby(["kind", "claim"])
    errors = cells["error"].agg(lambda errors: np.linalg.norm(errors) / len(errors))
    table = pd.DataFrame({"rate": cells["rate"].mean(), "error": errors}).reset_index()
    assert table[~verdicts(table, slack=2).isin(["holds", "too wide"])].empty


@pytest.mark.parametrize("part", PARTS)
def test_the_published_table_has_every_design(part):
    table = pd.read_csv(RESULTS / f"designs-{part}.csv")
    assert set(table["design"]) == set(designs_of(part))
    assert table["runs"].min() >= 200
    assert table["verdict"].tolist() == verdicts(table).tolist()


def test_a_claim_that_misses_is_reported(monkeypatch):
    def design(rng):
        errors = abs(rng.normal(size=100))
        return {
            ("interval", "right"): np.mean(errors < 1.96),
            ("interval", "narrow"): np.mean(errors < 1),
            ("interval", "wide"): np.mean(errors < 4),
            ("real", "right"): np.mean(errors > 1.96),
            ("flag", "eager"): np.mean(errors > 1.96),
        }

    monkeypatch.setattr(designs, "designs_of", lambda part: {"normal errors": design})
    expected = ["holds", "too narrow", "too wide", "holds", "too often"]
    assert verdicts(measure("made up", 20)).tolist() == expected
