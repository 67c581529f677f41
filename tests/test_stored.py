"""Files saved by crowdgp 0.1.0, from fits to `make_crowd(60)`, with what that release gave."""

from pathlib import Path

import numpy as np
import pytest

from crowdgp import load_model

EXPECTED = {  # three new items, then the first training item
    "crowdgp": [0.82243, 0.85985, 0.20483, 0.22338],
    "rff": [0.92724, 0.80679, 0.40994, 0.02531],
    "vff": [0.99084, 0.9258, 0.55872, 0.04151],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1_opens_and_predicts_as_it_did(name):
    model = load_model(Path(__file__).parent / "stored" / f"format-1-{name}.skops")
    found = [*model.predict_proba(np.eye(3))[:, 1], model.probas_.iloc[0, 1]]
    np.testing.assert_allclose(found, EXPECTED[name], atol=1e-4)
    assert len(model.annotators_) == 5
