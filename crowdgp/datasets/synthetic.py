"""Generated items, and simulated workers who give each kind of answer."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import special

from crowdgp.datasets.dataset import Dataset
from crowdgp.votes import Annotations, Comparisons, Questions, Scores
from crowdgp.workers.confusions import one_coin_confusions  # noqa: F401

CUBES_SENSITIVITY = (0.9, 0.7, 0.8, 0.1, 0.9)
CUBES_SPECIFICITY = (0.6, 0.8, 0.5, 0.2, 0.8)
N_FEATURES = 5  # of the items that get tags or scores


def cubes_profile(radius: np.ndarray) -> np.ndarray:
    """The paper's φ (section 5.2), a function of the infinity norm."""
    return 128 * np.maximum(radius - 0.5, 0) ** 7


def make_cubes(
    n: int, random_state: Any = None, n_features: int = 15, drawn: bool = False
) -> tuple[np.ndarray, Annotations, np.ndarray]:
    """Features, five simulated annotators' votes, and the truth of the paper's cubes problem.

    The truth is φ(‖x‖∞) > 1/2. The paper's text draws it with probability φ, but its published
    AUCs need the threshold on the test items (Morales-Álvarez et al., section 5.2).

    Parameters
    ----------
    n : int
        The number of items.
    random_state : int, Generator or None
    n_features : int
        The classes are of equal size at the paper's 15.
    drawn : bool
        Whether to draw the truth with probability φ instead.

    Returns
    -------
    X, y, truth : array, Annotations, array

    Examples
    --------
    >>> X, y, truth = make_cubes(100, random_state=0)
    >>> X.shape, y.n_votes
    ((100, 15), 500)
    """
    rng = np.random.default_rng(random_state)
    X = rng.uniform(-1, 1, (n, n_features))
    truth = (cubes_profile(np.abs(X).max(axis=1)) > (rng.random(n) if drawn else 0.5)).astype(int)
    confusions = binary_confusions(CUBES_SENSITIVITY, CUBES_SPECIFICITY)
    return X, simulate_votes(truth, confusions, random_state=rng), truth


def binary_confusions(sensitivity: Any, specificity: Any) -> np.ndarray:
    """Confusion matrices, [worker, true class, given label], from eq. (1)."""
    alpha, beta = np.asarray(sensitivity), np.asarray(specificity)
    return np.array([[beta, 1 - beta], [1 - alpha, alpha]]).transpose(2, 0, 1)


def simulate_votes(
    truth: np.ndarray,
    confusions: np.ndarray,
    votes_per_item: int | None = None,
    random_state: Any = None,
) -> Annotations:
    """Votes on classes 0, 1, ... from all the simulated workers, or from a few for each item.

    Parameters
    ----------
    truth : array of int
        Each item's class.
    confusions : array
        The chance of each answer, as [worker, true class, given label].
    votes_per_item : int, optional
        How many workers, drawn at random, meet each item.
    random_state : int, Generator or None

    Returns
    -------
    Annotations

    Examples
    --------
    >>> workers = binary_confusions(sensitivity=[0.9, 0.8, 0.7], specificity=[0.9, 0.6, 0.7])
    >>> simulate_votes(np.array([0, 1, 1, 0]), workers, votes_per_item=2).n_votes
    8
    """
    rng = np.random.default_rng(random_state)
    n_items, (n_workers, n_classes, _) = len(truth), confusions.shape
    workers = draw_workers(n_items, n_workers, votes_per_item, rng)
    draws = rng.random(workers.shape, dtype=np.float32)
    labels = np.zeros(workers.shape, dtype=np.int32)
    for threshold in np.moveaxis(confusions.cumsum(axis=2), 2, 0)[:-1]:
        labels += draws > threshold[workers, truth[:, None]]
    ids = pd.RangeIndex(n_items, name="task"), pd.RangeIndex(n_workers, name="worker")
    items = np.repeat(np.arange(n_items, dtype=np.int32), workers.shape[1])
    codes = items, workers.astype(np.int32).ravel(), labels.ravel()
    return Annotations(*ids, np.arange(n_classes), *codes)


def draw_workers(n_items: int, n_workers: int, per_item: int | None, rng: Generator) -> np.ndarray:
    """For each item a row of distinct workers: all of them, or a few drawn at random."""
    workers = np.tile(np.arange(per_item or n_workers, dtype=np.int32), (n_items, 1))
    if per_item:
        # Sorted draws from a shorter range, spread apart, are distinct; a shift makes them fair.
        workers += np.sort(rng.integers(n_workers - per_item + 1, size=workers.shape), axis=1)
        workers = (workers + rng.integers(n_workers, size=(n_items, 1))) % n_workers
    return workers


def load_cubes(n_train: int = 100_000, n_test: int = 200_000, drawn: bool = False) -> Dataset:
    """The fixed sample of cubes that the experiments share. `drawn` is for the training items."""
    X, y, truth = make_cubes(n_train, random_state=0, drawn=drawn)
    X_test, _, truth_test = make_cubes(n_test, random_state=1)
    return Dataset(X, y, truth, X_test, truth_test)


def make_questions(
    n_items: int = 300,
    n_questions: int = 4,
    n_workers: int = 20,
    votes_per_item: int = 3,
    n_random: int = 2,
    random_state: Any = None,
) -> tuple[pd.DataFrame, Questions, pd.DataFrame]:
    """Tags, each true of about a third of the items, from workers who miss more than they invent.

    The first `n_random` workers tick at random.

    Returns
    -------
    X, y, truth : DataFrame, Questions, DataFrame
        `truth` is items x tags, and holds "no" or "yes", as the votes do.

    Examples
    --------
    >>> make_questions(random_state=0)[1]
    Questions(4 questions, 3,600 votes; 300 items, 20 workers)
    """
    rng = np.random.default_rng(random_state)
    X = _features(n_items, rng)
    is_true = _values(X, n_questions, rng) > 0.45
    sensitivity = rng.uniform(0.65, 0.95, n_workers)
    chances = binary_confusions(sensitivity, rng.uniform(0.85, 0.98, n_workers))[:, :, 1]
    chances[:n_random] = 1 / 3
    views = _views(n_items, n_workers, votes_per_item, rng)
    tags = np.array([f"tag{number + 1}" for number in range(n_questions)])
    chance = chances[views[["worker"]], is_true[views["task"]].astype(int)]
    ticked = [tags[row].tolist() for row in rng.random(chance.shape) < chance]
    y = Questions.from_ticks(views.assign(label=ticked), X.index, tags)
    return X, y, pd.DataFrame(np.where(is_true, "yes", "no"), X.index, tags)


def make_scores(
    n_items: int = 500,
    n_workers: int = 30,
    votes_per_item: int = 4,
    n_random: int = 2,
    random_state: Any = None,
) -> tuple[pd.DataFrame, Scores, pd.Series]:
    """Values with mean 50 and standard deviation 15, from workers who differ in bias and noise.

    Biases have standard deviation 8, and noise runs from 5 to 12. The first `n_random` workers
    give any score from 0 to 100.

    Returns
    -------
    X, y, truth : DataFrame, Scores, Series

    Examples
    --------
    >>> make_scores(random_state=0)[1]
    Scores(2,000 scores; 500 items, 30 workers)
    """
    rng = np.random.default_rng(random_state)
    X = _features(n_items, rng)
    truth = 50 + 15 * _values(X, 1, rng)[:, 0]
    bias = rng.normal(0, 8, n_workers)
    noise = rng.uniform(5, 12, n_workers)
    views = _views(n_items, n_workers, votes_per_item, rng)
    workers = views["worker"].to_numpy()
    honest = rng.normal(truth[views["task"]] + bias[workers], noise[workers])
    scores = np.where(workers < n_random, rng.uniform(0, 100, len(views)), honest)
    y = Scores.from_frame(views.assign(label=scores.round(1)), X.index)
    return X, y, pd.Series(truth, X.index, name="score")


def make_comparisons(
    n_items: int = 20,
    n_workers: int = 20,
    n_comparisons: int = 3000,
    n_random: int = 2,
    first_share: float = 0.5,
    n_prompts: int | None = None,
    random_state: Any = None,
) -> tuple[None, Comparisons, pd.Series]:
    """Verdicts on random pairs of items, whose scores are standard normal.

    Reliabilities run from 0.7 to 1.5, and close calls are ties. The first `n_random` workers
    ignore the items. Of two equal items, everybody picks the first with chance `first_share`.
    With `n_prompts`, an item's score varies from prompt to prompt, with standard deviation 0.7.

    Returns
    -------
    X, y, truth : None, Comparisons, Series

    Examples
    --------
    >>> make_comparisons(random_state=0)[1]
    Comparisons(3,000 comparisons; 20 items, 20 workers)
    """
    rng = np.random.default_rng(random_state)
    truth = rng.normal(size=n_items)
    reliability = rng.uniform(0.7, 1.5, n_workers)
    reliability[:n_random] = 0
    workers = rng.integers(n_workers, size=n_comparisons)
    left = rng.integers(n_items, size=n_comparisons)
    right = (left + rng.integers(1, n_items, n_comparisons)) % n_items
    table = pd.DataFrame({"worker": workers, "left": left, "right": right})
    gaps = truth[left] - truth[right]
    if n_prompts:
        table["prompt"] = rng.integers(n_prompts, size=n_comparisons)
        on_prompt = rng.normal(0, 0.7, (n_prompts, n_items))
        gaps += on_prompt[table["prompt"], left] - on_prompt[table["prompt"], right]
    felt = rng.logistic(reliability[workers] * gaps + special.logit(first_share))
    table["label"] = np.select([felt > 0.2, felt < -0.2], ["left", "right"], "tie")
    return None, Comparisons.from_frame(table), pd.Series(truth, name="score").rename_axis("item")


def _features(n_items: int, rng: Generator) -> pd.DataFrame:
    X = pd.DataFrame(rng.normal(size=(n_items, N_FEATURES)))
    return X.add_prefix("x").rename_axis("task")


def _values(X: pd.DataFrame, n_columns: int, rng: Generator) -> np.ndarray:
    """Standard normal columns, four fifths of whose variance the features explain."""
    weights = rng.normal(size=(N_FEATURES, n_columns))
    explained = X.to_numpy() @ weights / np.linalg.norm(weights, axis=0)
    return rng.normal(0.8**0.5 * explained, 0.2**0.5)


def _views(n_items: int, n_workers: int, per_item: int, rng: Generator) -> pd.DataFrame:
    workers = draw_workers(n_items, n_workers, per_item, rng)
    return pd.DataFrame({"task": np.arange(n_items).repeat(per_item), "worker": workers.ravel()})
