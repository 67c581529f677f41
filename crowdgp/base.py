"""What every estimator shares: checking inputs, naming results and scoring without truth."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crowdgp.compute.rows import Matrix, is_dask, open_rows
from crowdgp.compute.settings import check_settings
from crowdgp.votes import Annotations, are_votes, as_container, fit_inputs, positions, preview
from crowdgp.votes.limits import check_size
from crowdgp.votes.matching import count_rows, match_items
from crowdgp.votes.sorting import best_classes, class_values, median_classes
from crowdgp.workers.confusions import annotator_table
from crowdgp.workers.flags import flag_workers

Features = Any  # items x features: an array, DataFrame, sparse matrix, mapped file or Dask array
Votes = Any  # a container or a data frame of votes, or one annotator's labels


@dataclass(frozen=True)
class FitResults:
    """What `model.results()` returns, for any model of classes.

    Attributes
    ----------
    classes, class_shares : ndarray
    labels, probas : Series and DataFrame
        By task. Known answers are held fixed in both.
    panel_probas : DataFrame
        By task, what the votes and the features say before any softening and before the audit.
        Their mean over the voted items is the panel's opinion of the class shares.
    workers : DataFrame
        By worker, with at least `n_labels` and `accuracy`. It has no rows for anonymous votes.
    vote_chances : function
        From rows of `workers` and class codes to pairs x true classes: the chance that the worker
        gives the label. Row -1 is a new worker.
    ordered : bool
        Whether the classes run from lowest to highest.
    probas_only_rank : bool
        Whether the probabilities are only scores that rank the classes.
    has_classifier : bool
        Whether the model can label new items.
    held_out_probas : DataFrame
        For each item with a known answer, the probabilities that it gets without its own answer.
    held_out_shifts : Series
        What to add to those items' confidence to rank them among the others.
    gold, audit, review : Series
        By task, the answers that the fit was given: chosen in an unknown way, drawn at random, and
        chosen without regard to the answer. The last two may say "unsure".
    classifier_agreement : float or None
        How often the classifier's out-of-fold label is the one from the votes alone.
    copy_groups, effective_workers : list of lists, and float or None
        Who copies whom, and how many independent workers the panel is worth.
    notes : list of str
        What was assumed, and what the votes cannot identify.
    """

    classes: np.ndarray
    class_shares: np.ndarray
    labels: pd.Series
    probas: pd.DataFrame
    panel_probas: pd.DataFrame
    workers: pd.DataFrame
    vote_chances: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ordered: bool
    probas_only_rank: bool
    has_classifier: bool
    held_out_probas: pd.DataFrame
    held_out_shifts: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    gold: pd.Series = field(default_factory=pd.Series)
    audit: pd.Series = field(default_factory=pd.Series)
    review: pd.Series = field(default_factory=pd.Series)
    classifier_agreement: float | None = None
    copy_groups: list[list] = field(default_factory=list)
    effective_workers: float | None = None
    notes: list[str] = field(default_factory=list)

    def confusions(self, workers: np.ndarray) -> np.ndarray:
        """Those rows of `confusions_`, which may be too large to hold whole. -1 is a new worker."""
        labels = np.arange(len(self.classes))
        chances = self.vote_chances(workers.repeat(len(labels)), np.tile(labels, len(workers)))
        return chances.reshape(-1, len(labels), len(labels)).transpose(0, 2, 1)

    def label_table(self, probas: np.ndarray) -> pd.DataFrame:
        """For each row of `probas`: the label, its probability, and that of each class."""
        is_rated = self.ordered and not self.probas_only_rank
        best = best_classes(probas, is_rated)
        table = pd.DataFrame(probas, columns=self.classes, copy=True).add_prefix("p_")
        table.insert(0, "label", pd.Categorical.from_codes(best, self.classes))
        table.insert(1, "confidence", probas[np.arange(len(best)), best])
        if is_rated:
            table.insert(2, "expected_rating", probas @ class_values(self.classes))
        return table


class CrowdEstimator(ClassifierMixin, BaseEstimator):
    """A classifier whose `y` is an `Annotations`, or a 1-D array taken as one annotator.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    labels_ : Series
        By task, the most probable class; for ordered classes, the median.
    probas_ : DataFrame
        By task, the probability of each class.
    ratings_ : Series
        By task, the expected rating. Only for ordered classes.
    annotators_ : DataFrame
        By worker: `n_labels`, `accuracy`, `flag`, and for ordered classes `lean`. It has no rows
        for anonymous votes.
    confusions_ : ndarray of shape (n_workers, n_classes, n_classes)
        The probability of [worker, true class, given label].
    class_prior_ : ndarray of shape (n_classes,)
        Each class's share of the items.
    """

    answer_kind = Annotations
    _binary_only = False
    _needs_two_classes = False
    _needs_features = True
    _ignores_features = False
    _streams_rows = False  # whether it can leave a Dask array where it is
    _dense_confusions = True  # whether fitting holds workers x classes x classes numbers
    probas_only_rank_ = False  # whether they only rank the classes

    def predict_proba(self, X: Features) -> np.ndarray:
        """Class probabilities of new items. Without a classifier, the classes' overall shares."""
        n_items = self._check_new_items(X).shape[0]
        return np.tile(self.class_prior_, (n_items, 1))

    def predict(self, X: Features) -> np.ndarray:
        """The most probable class of new items; for ordered classes, the median."""
        probas = self.predict_proba(X)
        is_rated = hasattr(self, "ratings_") and not self.probas_only_rank_
        return self.classes_[median_classes(probas) if is_rated else probas.argmax(axis=1)]

    def results(self) -> FitResults:
        """The fit's results as one record, in the same form for every model."""
        check_is_fitted(self)
        # A field takes the model's result of the same name, where it has one.
        named = {name: getattr(self, f"{name}_", None) for name in FitResults.__dataclass_fields__}
        fields = {name: value for name, value in named.items() if value is not None}
        fields.setdefault("panel_probas", self.probas_)
        fields.setdefault("held_out_probas", self.probas_.iloc[:0])
        fields["class_shares"] = self.class_prior_
        fields["workers"] = self.annotators_
        fields["vote_chances"] = self._vote_chances
        fields["ordered"] = hasattr(self, "ratings_")
        fields["has_classifier"] = hasattr(self, "n_features_in_") and not self._ignores_features
        return FitResults(**fields)

    def score(self, X: Features, y: Votes, sample_weight: ArrayLike | None = None) -> float:
        """The mean log probability of held-out votes, which needs no truth.

        Parameters
        ----------
        X : features of the held-out items, or None
        y : Annotations
            A worker who was not seen in training is taken to be an average one. With a 1-D
            array of labels instead, the score is accuracy.
        sample_weight : array, optional
            One for each row of X.
        """
        check_is_fitted(self)
        if not are_votes(y):
            return float(super().score(X, y, sample_weight))
        X = X if hasattr(self, "n_features_in_") else None
        matched, y = self._match_items(X, as_container(y, Annotations))
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        if isinstance(X, pd.DataFrame) and matched is not X:
            weights = weights[X.index.get_indexer(matched.index)]
        prior = self.class_prior_ if X is None else self.predict_proba(matched)
        labels = positions(y.classes, self.classes_)
        if len(unknown := y.classes[(labels < 0) & (y.worker_counts().sum(axis=0) > 0)]):
            raise ValueError(f"The votes name {preview(unknown)}, not among the model's classes.")
        workers = positions(y.workers, self.annotators_.index)
        if y.anonymous:
            workers[:] = -1
        cells = np.flatnonzero(y.worker_counts())
        worker, label = np.divmod(cells, len(y.classes))
        chances = self._vote_chances(workers[worker], labels[label])
        joint = np.log(prior.clip(1e-12)) + y.matrix[:, cells] @ np.log(chances.clip(1e-12))
        return float(weights @ special.logsumexp(joint, axis=1) / (weights @ y.matrix.sum(axis=1)))

    def _vote_chances(self, workers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Pairs x true classes: the chance that the worker gives the label. -1 is a stranger."""
        chances = self.confusions_[workers, :, labels]
        chances[workers < 0] = self.confusions_.mean(axis=0).T[labels[workers < 0]]
        return chances

    def _match_items(self, X: Features, y: Annotations) -> tuple[Features, Annotations]:
        return match_items(X, y.with_stated_order() if self._ignores_features else y)

    def _check_fit_inputs(self, X: Features, y: Votes) -> tuple[Features, Annotations]:
        """X as an array, CSR matrix, Dask array or None, with row i belonging to `y.tasks[i]`."""
        check_settings(vars(self))
        name = type(self).__name__
        if from_crowd := are_votes(X if y is None else y):
            X, y = self._match_items(*fit_inputs(X, y, Annotations))
        if X is None and self._needs_features:
            raise ValueError(f"{name} needs features. CrowdGP and DawidSkene work without.")
        for stale in [key for key in vars(self) if key.endswith("_")]:
            delattr(self, stale)
        if from_crowd:
            X = None if X is None else self._check_features(X, y.tasks, reset=True)
        else:
            tasks = X.index if isinstance(X, pd.DataFrame) and X.index.is_unique else None
            X = None if X is None else self._check_features(X, tasks, reset=True)
            X, y = match_items(X, _one_annotator(y, tasks, name))
        if y.n_votes == 0:
            raise ValueError("There are no votes: every label is missing.")
        check_size(y, name if self._dense_confusions else None)
        classes = preview(y.classes)
        if self._binary_only and len(y.classes) > 2:
            problem = f"Only binary classification is supported by {name}"
            fix = "Use CrowdGP or, in Python, y.one_against_all."
            raise ValueError(f"{problem}, not {len(y.classes)} classes: {classes}. {fix}")
        if (self._binary_only or self._needs_two_classes) and len(y.classes) < 2:
            fix = "Use CrowdGP or, in Python, name the others with classes=."
            raise ValueError(f"Every vote is for one class, {classes}. {fix}")
        self.classes_ = y.classes
        return X, y

    def _check_new_items(self, X: Features) -> Features:
        check_is_fitted(self)
        if not hasattr(self, "n_features_in_"):
            problem = f"This {type(self).__name__} was fitted on votes alone"
            raise ValueError(f"{problem}, so it cannot label new items. See labels_ and probas_.")
        if X is None:
            raise ValueError("New items need features, but X is None.")
        return self._check_features(X, X.index if isinstance(X, pd.DataFrame) else None, False)

    def _check_features(self, X: Features, tasks: pd.Index | None, reset: bool) -> Features:
        if hasattr(X, "__dask_graph__"):
            count_rows(X)
        if is_dask(X) and self._streams_rows:
            if X.ndim != 2:
                raise ValueError(f"X must be items x features, but its shape is {X.shape}.")
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            # A mapped file keeps its type, since converting it would load it whole.
            types = "numeric" if isinstance(X, np.memmap) else [np.float64, np.float32]
            checks = {"accept_sparse": "csr", "dtype": types, "ensure_all_finite": False}
            X = validate_data(self, X, reset=reset, **checks)
        with open_rows(X) as rows:
            fits = rows.map(_fits_float32)
        if not fits[row := fits.argmin()]:
            item = f"row {row}" if tasks is None else f"item {preview(tasks[[row]])} (row {row})"
            raise ValueError(f"The features of {item} hold NaN or infinity, or exceed float32.")
        return sparse.csr_array(X) if sparse.issparse(X) else X

    def _store_results(
        self, y: Annotations, probas: np.ndarray, confusions: Any, annotators: Any = None
    ) -> None:
        """Name the results that every model has. Without `confusions`, the model sets its own."""
        best = best_classes(probas)
        self.probas_ = pd.DataFrame(probas, index=y.tasks, columns=y.classes, copy=False)
        self.class_prior_ = probas.mean(axis=0)
        if confusions is not None:
            self.confusions_ = confusions
        if annotators is None:
            annotators = annotator_table(y, self.confusions_, self.class_prior_)
        beliefs = np.eye(len(y.classes))[best] if self.probas_only_rank_ else probas
        if "flag" not in annotators:
            annotators = annotators.assign(flag=flag_workers(y, np.eye(len(y.classes))[best]))
        if y.ordered:
            best, ratings = median_classes(beliefs), beliefs @ class_values(y.classes)
            self.ratings_ = pd.Series(ratings, index=y.tasks, name="rating")
            gaps = class_values(y.classes)[y.label_codes] - ratings[y.task_codes]
            n_labels = annotators["n_labels"].replace(0, np.nan)
            annotators = annotators.assign(lean=y.sum_by_worker(gaps) / n_labels)
        self.labels_ = pd.Series(pd.Index(y.classes)[best], index=y.tasks, name="label")
        self.annotators_ = annotators.iloc[:0] if y.anonymous else annotators

    def _record_convergence(self, converged: bool, n_iter: int) -> None:
        self.converged_, self.n_iter_ = converged, n_iter
        if not converged:
            message = f"{type(self).__name__} had not converged after {n_iter} iterations."
            advice = " In Python, raise max_iter or tol." if hasattr(self, "max_iter") else ""
            warnings.warn(message + advice, ConvergenceWarning, stacklevel=3)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = not self._binary_only
        tags.classifier_tags.poor_score = self._ignores_features
        return tags


@np.errstate(over="ignore", invalid="ignore")
def _fits_float32(X: Matrix) -> np.ndarray:
    """For each row. Half its mean cannot overflow, so it is finite only if every entry is."""
    halves = np.full(X.shape[1], 0.5 / X.shape[1], dtype=np.float32)
    return np.isfinite(X.astype(np.float32, copy=False) @ halves)


def _one_annotator(y: ArrayLike | None, tasks: pd.Index | None, name: str) -> Annotations:
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) == 1:
        cause = "cross_val_predict turns an Annotations into such a y for method='predict_proba'."
        raise ValueError(f"y holds one class only. {cause}")
    rows = np.arange(len(labels), dtype=np.int32)
    ids = tasks if tasks is not None and len(tasks) == len(rows) else pd.RangeIndex(len(rows))
    worker = pd.Index([0], name="worker")
    return Annotations(ids.rename("task"), worker, classes, rows, 0 * rows, codes.astype(np.int32))
