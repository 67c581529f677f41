"""Stand-ins for the IRCM paper's Yahoo! data: three topics, and five simulated labelers."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from crowdgp.datasets import load_bbc
from crowdgp.votes.annotations import Annotations

TOPICS = ("politics", "business", "tech")
# Fixed before any method was run.
COMPETENCE = np.array([0.9, 0.85, 0.8, 0.7, 0.65])
BIAS = np.array([0.0, 0.1, 0.2, 0.1, 0.3])  # how often a labeler just names a favourite topic
FAVOURITE = np.array([0, 0, 1, 2, 0])


@dataclass(frozen=True)
class Task:
    name: str
    X: sparse.csr_matrix
    truth: np.ndarray
    articles: np.ndarray  # its rows among all the articles
    topics: tuple[int, int]

    def votes(self, answers: np.ndarray) -> Annotations:
        """An answer that names the third topic is an unsure one, and so a missing label."""
        mine = answers[self.articles]
        binary = np.select([mine == topic for topic in self.topics], [0, 1], -1)
        return Annotations.from_matrix(binary, missing=-1, classes=[0, 1])


def make_tasks(source: str, per_topic: int = 300) -> tuple[np.ndarray, list[Task]]:
    """Each article's topic, and the three binary tasks as TF-IDF. `source` is bbc or generated."""
    if source not in ("bbc", "generated"):
        raise ValueError(f"source must be 'bbc' or 'generated', not {source!r}.")
    articles = load_bbc() if source == "bbc" else _generate_articles()
    articles = articles.groupby("topic").sample(per_topic, random_state=0)
    topic = articles["topic"].map(TOPICS.index).to_numpy(dtype=int)
    tasks = []
    for pair in combinations(range(3), 2):
        rows = np.flatnonzero(np.isin(topic, pair))
        words = TfidfVectorizer(stop_words="english", min_df=0.025)  # about the paper's 1,400 terms
        X = words.fit_transform(articles["text"].iloc[rows])
        name = "-".join(TOPICS[at] for at in pair)
        tasks.append(Task(name, X, (topic[rows] == pair[1]).astype(int), rows, pair))
    return topic, tasks


def simulate_answers(
    topic: np.ndarray,
    rng: np.random.Generator,
    n_each: int = 90,
    bias: float | np.ndarray = BIAS,
    favourite: int | np.ndarray = FAVOURITE,
) -> np.ndarray:
    """Articles x labelers: the topic that each simulated labeler names, or -1."""
    shape = (len(topic), len(COMPETENCE))
    mistakes = (rng.random(shape) > COMPETENCE) * rng.integers(1, 3, shape)
    answers = np.where(rng.random(shape) < bias, favourite, (topic[:, None] + mistakes) % 3)
    return np.where(rng.random(shape).argsort(axis=0) < n_each, answers, -1)


def _generate_articles(per_topic: int = 300, n_words: int = 400, length: int = 60) -> pd.DataFrame:
    """Bags of made-up words, a fifth of which come from the topic's own distribution."""
    rng = np.random.default_rng(0)
    usage = 0.8 / n_words + 0.2 * rng.dirichlet(np.full(n_words, 0.1), len(TOPICS))
    rows = [
        (topic, " ".join(f"w{word}" for word in rng.choice(n_words, length, p=chances)))
        for topic, chances in zip(TOPICS, usage, strict=True)
        for _ in range(per_topic)
    ]
    return pd.DataFrame(rows, columns=["topic", "text"])
