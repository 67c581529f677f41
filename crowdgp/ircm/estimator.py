"""IRCM as an estimator: Algorithm 1 from end to end."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.svm import LinearSVC
from sklearn.utils import check_random_state

from crowdgp.base import CrowdEstimator, Features, Votes
from crowdgp.compute.rows import Matrix, Rows
from crowdgp.ircm.filling import FILLED_WEIGHT, MISSING, fill_labels
from crowdgp.ircm.probabilities import learn_slopes, probabilities
from crowdgp.ircm.reweighting import ConsensusSettings, majority_shares, reweighted_consensus
from crowdgp.workers.confusions import annotator_table, confusion_counts, normalised


@dataclass(kw_only=True, eq=False, repr=False)
class IRCM(ConsensusSettings, CrowdEstimator):
    """Iterative re-weighted consensus maximisation.

    A classifier for each labeler fills in the labels that they did not give. Consensus on the
    filled matrix then alternates with sampling new columns from the more competent labelers.
    It suits a few labelers who each saw a few items. Where most items have several votes,
    `CrowdGP` does better.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Learns each labeler's habits. By default a linear SVM.
    filled_weight : float or None, default 1
        How many real votes an item's filled labels count for together. None is the paper's rule,
        under which each counts as much as a real vote, and many of them outvote the real ones.
    n_steps : int, "auto" or "limit", default "auto"
        How often consensus applies eqs. (2.1) and (2.2), which the paper leaves open. Few steps
        lean toward classes of equal size; "limit" can give one class nearly every item. "auto"
        takes the count that best explains the filled labels, among those that leave each class
        half of its share of the majority vote.
    start : "uniform" or "votes", default "uniform"
        Each item's distribution before the first step. The limit does not depend on it.
    n_columns : int, default 60
        The paper's C: how many columns each iteration samples.
    alpha : float, default 2
        The paper's α: how strongly each group holds to its own class.
    max_iter : int, default 15
        The most iterations; it stops sooner if no label changes. One is the paper's fCM.
    min_labels : int, default 20
        Labelers with fewer labels, or with one class only, are pooled into one column.
    balance : bool, default False
        Not in the paper. Leans toward classes of equal size, however many steps are taken.
    random_state : int or RandomState, optional
        Seeds the sampled columns.

    Attributes
    ----------
    labels_ : Series
        The inferred class of each item.
    probas_ : DataFrame
        Not in the paper: each class's probability, fitted to votes that are left out in turn.
    consensus_ : DataFrame
        The paper's scores, which decide the labels. They lie close to uniform.
    annotators_ : DataFrame
        For each worker, the usual columns, `competence` (eq. 2.7) and `pooled`.
    history_ : list of dict
        For each iteration, the `labels` by task and the `competences` by worker.
    n_steps_ : float
        The steps of the last consensus; infinite for the limit.

    References
    ----------
    Xie, Fan and Yu, "An Iterative and Re-weighting Framework for Rejection and Uncertainty
    Resolution in Crowdsourcing".

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from crowdgp.datasets import one_coin_confusions, simulate_votes
    >>> X, truth = make_blobs(300, centers=[[0, 0], [5, 5]], random_state=0)
    >>> y = simulate_votes(truth, one_coin_confusions([0.95, 0.8, 0.6], 2), 1, random_state=0)
    >>> model = IRCM(random_state=0).fit(X, y)
    >>> model.annotators_["competence"].rank(ascending=False).tolist()
    [1.0, 2.0, 3.0]
    >>> model.predict([[0, 0], [5, 5]])
    array([0, 1])
    """

    estimator: BaseEstimator | None = field(default=None, kw_only=False)
    filled_weight: float | None = FILLED_WEIGHT
    min_labels: int = 20
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Features, y: Votes = None) -> Self:
        """Infer the labels of the items whose features are X and whose votes are y."""
        features, y = self._check_fit_inputs(X, y)
        seed = check_random_state(self.random_state).randint(2**31)
        estimator = LinearSVC(dual=False) if self.estimator is None else self.estimator
        order = Rows(features).shuffled(seed)  # so that the draws do not follow the items' order
        filled = fill_labels(_for_svm(features)[order], y[order], estimator, self.min_labels)
        rng = np.random.default_rng(seed)
        weights = filled.weights(self.filled_weight)
        shares = majority_shares(y)
        result = reweighted_consensus(filled.labels, len(y.classes), rng, self, weights, shares)

        back, last = np.argsort(order), result.history[-1]
        self.history_ = []
        for step in result.history:
            labels = pd.Series(y.classes[step.labels[back]], y.tasks, name="label")
            by_worker = np.append(step.competences, np.nan)[filled.column_of]
            self.history_.append({"labels": labels, "competences": pd.Series(by_worker, y.workers)})
        decided = np.eye(len(y.classes))[last.labels[back]]
        confusions = normalised(0.01 + confusion_counts(y.matrix, decided))
        table = annotator_table(y, confusions, result.scores.mean(axis=0))
        table = table.assign(competence=self.history_[-1]["competences"], pooled=filled.pooled)
        guessed = np.where(filled.support == 0, filled.labels, MISSING)[back]
        guesses = np.column_stack([(guessed == k).sum(axis=1) for k in range(len(y.classes))])
        self.slopes_ = learn_slopes(y, guesses, decided)
        self.probas_only_rank_ = y.ordered  # or the median rating would replace the consensus
        probas = probabilities(y.counts(), guesses, self.slopes_, decided)
        self._store_results(y, probas, confusions, table)
        self.consensus_ = pd.DataFrame(result.scores[back], y.tasks, y.classes)
        self.classifiers_, self.votes_ = filled.classifiers, result.votes
        self.n_iter_, self.n_steps_ = len(result.history), float(last.n_steps)
        return self

    def predict_proba(self, X: Features) -> np.ndarray:
        """Items x classes probabilities, of items that every labeler's classifier fills in."""
        features, eye = _for_svm(self._check_new_items(X)), np.eye(len(self.classes_))
        labels = [classifier.predict(features) for classifier in self.classifiers_]
        scores = sum(votes[said] for votes, said in zip(self.votes_, labels, strict=True))
        if self.slopes_ is None:  # saved before IRCM had probabilities
            return normalised(scores + 1e-15)
        guesses = np.asarray(sum(eye[said] for said in labels))
        return probabilities(0 * guesses, guesses, self.slopes_, eye[np.argmax(scores, axis=1)])


def _for_svm(X: Matrix) -> Matrix:
    """LIBSVM and LIBLINEAR take only 32-bit sparse indices."""
    if not isinstance(X, sparse.csr_array):
        return X
    return sparse.csr_array((X.data, *sparse.safely_cast_index_arrays(X)), shape=X.shape)
