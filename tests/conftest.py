import os

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from crowdgp.datasets import binary_confusions, simulate_votes

SENSITIVITY = np.array([0.9, 0.75, 0.85, 0.25, 0.7])
SPECIFICITY = np.array([0.8, 0.9, 0.6, 0.2, 0.75])


def make_crowd(n=400, seed=0, linear=False, votes_per_item=None):
    """Three features, a curved or straight boundary, and five simulated annotators."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    logit = 3 * (X[:, 0] - X[:, 1]) if linear else 4 * (np.sin(1.5 * X[:, 0]) + X[:, 1])
    truth = (logit > rng.logistic(size=n)).astype(int)
    confusions = binary_confusions(SENSITIVITY, SPECIFICITY)
    return X, simulate_votes(truth, confusions, votes_per_item, rng), truth


@pytest.fixture
def crowd():
    return make_crowd()


@pytest.fixture
def mirror():
    if not os.environ.get("CROWDGP_DATA"):
        pytest.skip("needs the real datasets: set CROWDGP_DATA to a mirror")
    return os.environ["CROWDGP_DATA"]


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """The problems are small, so more threads only get in each other's way."""
    with threadpool_limits(1):
        yield
