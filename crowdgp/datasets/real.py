"""Public datasets, prepared from their raw files. docs/datasets.md credits their makers."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crowdgp.datasets.dataset import Dataset
from crowdgp.datasets.download import fetch
from crowdgp.votes import Annotations, encode, positions

WINDOW_SECONDS = 0.5


def load_music() -> Dataset:
    """Ten genres: 700 clips with Mechanical Turk votes, 300 test clips, standardised features."""
    files = (fetch(f"music/music_genre_{part}.csv") for part in ("gold", "mturk", "test"))
    train, votes, test = map(pd.read_csv, files)
    votes = votes[["id", "annotator", "class"]].set_axis(["task", "worker", "label"], axis=1)
    y = renumbered(Annotations.from_frame(votes, tasks=train["id"]))
    scaler = StandardScaler().fit(train.filter(like="feature"))
    X, X_test = (scaler.transform(part.filter(like="feature")) for part in (train, test))
    truth, truth_test = (positions(part["class"], y.classes) for part in (train, test))
    return Dataset(X, y, truth, X_test, truth_test)


def load_polarity_text() -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """All 10,433 sentences, their truth, and the votes, whose task is a sentence's position."""
    files = (fetch(f"polarity/rt-polarity.{side}") for side in ("pos", "neg"))
    sides = (file.read_bytes().splitlines() for file in files)
    # The votes' sentence numbers count only the lines that are ASCII.
    positive, negative = ([line.decode() for line in lines if line.isascii()] for lines in sides)
    names = ["worker", "task", "label"]
    votes = pd.read_csv(fetch("polarity/SP.csv"), names=names, usecols=[0, 1, 2])
    votes = votes.assign(task=votes["task"] - 1, worker=encode(votes["worker"])[0])
    return np.array(positive + negative), np.repeat([1, 0], [len(positive), len(negative)]), votes


def load_polarity(n_components: int = 1200) -> Dataset:
    """4,999 sentences with Mechanical Turk votes and 5,434 test ones, as LSA features."""
    text, truth, votes = load_polarity_text()
    y = Annotations.from_frame(votes)
    train = y.tasks.to_numpy()
    test = np.setdiff1d(np.arange(len(text)), train)
    tfidf = TfidfVectorizer(min_df=2, sublinear_tf=True)
    lsa = make_pipeline(tfidf, TruncatedSVD(n_components, random_state=0))
    X = lsa.fit_transform(text[train]).astype(np.float32)
    X_test = lsa.transform(text[test]).astype(np.float32)
    return Dataset(X, renumbered(y), truth[train], X_test, truth[test])


def load_sphere(test_sequences: tuple[int, ...] = (), n_test: int = 3050) -> Dataset:
    """Ambulatory (1) or sedentary (0) half-seconds of wrist acceleration. There is no truth.

    Test windows are ones where all of a sequence's annotators gave the same vote: `n_test` at
    random, as in the paper, or those of `test_sequences`, which then stay out of training.
    """
    parts = [_sphere_sequence(number) for number in range(1, 11)]
    windows, votes = (pd.concat(tables) for tables in zip(*parts, strict=True))
    y = Annotations.from_frame(votes, tasks=windows.index)
    counts = y.counts()
    unanimous = counts.max(axis=1) == windows.pop("n_annotators").to_numpy()
    held_out = windows.pop("sequence").isin(test_sequences).to_numpy(copy=True)
    if not test_sequences:
        chosen = np.random.default_rng(0).choice(np.flatnonzero(unanimous), n_test, replace=False)
        held_out[chosen] = True
    test = held_out & unanimous
    scaler = StandardScaler().fit(windows[~held_out])
    X, X_test = scaler.transform(windows[~held_out]), scaler.transform(windows[test])
    return Dataset(X, y[~held_out], np.full(len(X), -1), X_test, counts[test].argmax(axis=1))


def load_bbc(topics: tuple[str, ...] = ("politics", "business", "tech")) -> pd.DataFrame:
    """BBC news articles, as columns topic and text, without exact copies. It has no votes."""
    with zipfile.ZipFile(fetch("bbc/bbc-fulltext.zip")) as archive:
        names = [name for name in sorted(archive.namelist()) if name.endswith(".txt")]
        pairs = [(topic, name) for topic in topics for name in names if f"/{topic}/" in name]
        articles = [(topic, archive.read(name).decode()) for topic, name in pairs]
    return pd.DataFrame(articles, columns=["topic", "text"]).drop_duplicates("text")


def renumbered(y: Annotations) -> Annotations:
    """Without the platform's worker ids, or item ids that give the class away."""
    tasks = pd.RangeIndex(len(y), name="task")
    workers = pd.RangeIndex(len(y.workers), name="worker")
    return replace(y, tasks=tasks, workers=workers)


def _sphere_sequence(number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features of one sequence's windows that got a vote, and the votes."""
    folder = f"sphere/{number:05d}"
    signal = pd.read_csv(fetch(f"{folder}/acceleration.csv"), usecols=["t", "x", "y", "z"])
    grouped = signal.groupby((signal.pop("t") // WINDOW_SECONDS).astype(int))
    windows = grouped.agg(["mean", "min", "max", "std"])[grouped.size() >= 5]
    windows.columns = windows.columns.map("_".join)
    starts = windows.index.to_numpy()[:, None] * WINDOW_SECONDS
    windows.index += number * 100_000
    annotators = json.loads(fetch(f"{folder}/meta.json").read_text())["annotators"]
    votes = []
    for position, worker in enumerate(annotators):
        spans = pd.read_csv(fetch(f"{folder}/annotations_{position}.csv"))
        ends = np.minimum(starts + WINDOW_SECONDS, spans["end"].to_numpy())
        overlap = (ends - np.maximum(starts, spans["start"].to_numpy())).clip(0)
        groups = [spans["name"].str.startswith(prefix) for prefix in ("p_", "a_", "t_")]
        covered = overlap @ np.column_stack(groups)
        label = covered.argmax(axis=1)
        voted = (covered.sum(axis=1) >= WINDOW_SECONDS / 2) & (label < 2)  # not a transition
        votes.append(pd.DataFrame({"task": windows.index, "worker": worker, "label": label})[voted])
    table = pd.concat(votes)
    windows = windows[windows.index.isin(table["task"])]
    return windows.assign(sequence=number, n_annotators=len(annotators)), table
