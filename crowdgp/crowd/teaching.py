"""Teaching a classifier the labels, and letting its out-of-fold opinion improve them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from tqdm import tqdm

from crowdgp.classifier.link import Link
from crowdgp.classifier.predictor import Predictor, Scorer
from crowdgp.compute.ordering import shuffled
from crowdgp.compute.rows import Blocks, Rows
from crowdgp.compute.softmax import softmax
from crowdgp.crowd.panel import Panel, Posterior
from crowdgp.votes.annotations import Annotations
from crowdgp.workers.copies import find_followers

SAMPLE_CELLS = 400_000  # items x classes on which the link is fitted
LUCKY_GAIN = 7.0  # nats in all, which features of pure noise reach about once in a hundred fits
FURTHER_GAIN = 0.01  # nats an item that a further round must bring
MANY_ITEMS = 20_000  # from here on the labels' noise averages out, and one round is enough
NEW_ITEM_TAIL = 1 / 12  # of `heavy_tailed`, at dependence 1


class Learner(Protocol):
    def fit(self, targets: Blocks) -> tuple[Scorer, Blocks]:
        """The classifier of all the items, and each item's scores from the others alone."""


MakeLearner = Callable[[Rows, np.ndarray, np.ndarray, Blocks], Learner]


@dataclass(frozen=True)
class Lesson:
    predictor: Predictor
    opinion: np.ndarray  # items x classes: what the features add to the log class shares

    def logits(self, items: np.ndarray) -> np.ndarray:
        """What the features alone say of these items."""
        return self.opinion[items] + self.predictor.log_shares


class Teacher:
    """`used` marks the items to learn from, and `votes_alone` is the fit without features."""

    def __init__(
        self,
        rows: Rows,
        make_learner: MakeLearner,
        panel: Panel,
        votes_alone: Posterior,
        used: np.ndarray,
        seed: int,
    ) -> None:
        self.rows, self.panel, self.votes_alone, self.used = rows, panel, votes_alone, used
        order = shuffled(rows, seed)
        self.sample = order[used[order]][: SAMPLE_CELLS // max(panel.n_classes, 20)]
        self._first_targets = rows.place(panel.probas(votes_alone, guarded=False))
        self._learner = make_learner(rows, order, used, self._first_targets)
        self.evidence = votes_alone.logits - np.log(votes_alone.shares)

    def teach(self, targets: np.ndarray | None, evidence: np.ndarray, shares: np.ndarray) -> Lesson:
        """Fit to `targets`, or else to the votes' probabilities. The link is fitted to `evidence`,
        the log likelihood of each class, which must owe nothing to the features."""
        blocks = self._first_targets if targets is None else self.rows.place(targets)
        scorer, scores = self._learner.fit(blocks)
        by_class = self.rows.collect(scores).T.astype(np.float64, order="C")
        log_shares = np.log(shares)
        link = Link.fit(
            by_class[:, self.sample], evidence[self.sample].T.copy(), log_shares[:, None]
        )
        predictor = Predictor(scorer, link, log_shares, NEW_ITEM_TAIL * self.panel.dependence)
        return Lesson(predictor, link(by_class).T.copy())

    def improve(
        self, y: Annotations, max_rounds: int, progress: bool
    ) -> tuple[Lesson, Posterior, int]:
        """The last lesson that explained the votes better, the labels it led to, and its round."""
        posterior, shares = self.votes_alone, self.votes_alone.shares
        lesson = self.teach(None, self.evidence, shares)
        gain = self._gain(lesson)
        if gain <= LUCKY_GAIN:
            return lesson, posterior, 0
        # The link is too steep by whatever part of the gain was luck, so a narrow pass says little.
        heard = (1 - (LUCKY_GAIN / gain) ** 2) * ~self._followed(y, lesson)[:, None]
        last_round = 1 if self.used.sum() >= MANY_ITEMS else max_rounds
        for n_rounds in tqdm(
            range(1, last_round + 1), "Classifier", disable=not progress, delay=5, leave=False
        ):
            posterior = self.panel.fit(lesson.opinion * heard)
            if n_rounds == last_round:
                break
            # The workers are now better known. The opinion itself stays out of the targets, where
            # it would confirm its own errors.
            voted = replace(posterior, logits=posterior.logits - lesson.opinion * heard)
            evidence = voted.logits - np.log(voted.shares)
            tried = self.teach(self.panel.probas(voted, guarded=False), evidence, voted.shares)
            tried_gain = self._gain(tried)
            if tried_gain < gain + FURTHER_GAIN * len(self.sample):
                break
            lesson, gain = tried, tried_gain
        return lesson, posterior, n_rounds

    def _gain(self, lesson: Lesson) -> float:
        """How much likelier the sample's votes are with the opinion than with the shares alone."""
        likelihood, shares = softmax(self.evidence[self.sample]), self.votes_alone.shares
        prior = softmax(lesson.logits(self.sample))
        return float(np.log((prior * likelihood).sum(axis=1) / (likelihood @ shares)).sum())

    def _followed(self, y: Annotations, lesson: Lesson) -> np.ndarray:
        """The items of workers who copy what the features say. There it would count twice."""
        guesses = lesson.logits(self.sample).argmax(axis=1)
        followed = np.zeros(len(y), dtype=bool)
        if not y.anonymous and len(followers := find_followers(y, self.sample, guesses)):
            followed[y.task_codes[np.isin(y.worker_codes, followers)]] = True
        return followed
