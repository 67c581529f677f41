"""What every estimator shares: checking inputs, naming results and scoring without truth."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crowdgp.compute.bad_rows import first_bad_row
from crowdgp.compute.rows import is_dask
from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions, preview
from crowdgp.votes.limits import check_size
from crowdgp.workers.confusions import annotator_table, log_evidence

UNKNOWN_CHUNKS = "The Dask array does not know its length. Pass X.compute_chunk_sizes()."


class CrowdEstimator(ClassifierMixin, BaseEstimator):
    """A classifier whose `y` is an `Annotations`, or a 1-D array taken as one annotator.

    Fitted attributes: `classes_`; `labels_` and `probas_` by task; `annotators_` by worker;
    `confusions_[worker, true class, given label]`; `class_prior_`.
    """

    _binary_only = False
    _needs_features = True
    _streams_rows = False  # whether it can leave a Dask array where it is

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities of new items, in the order of `classes_`."""
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of new items."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Mean log probability of held-out votes, which needs no truth; for a 1-D y, accuracy."""
        check_is_fitted(self)
        if not isinstance(y, Annotations):
            return float(super().score(X, y, sample_weight))
        X, y = match_items(X, y)
        y = Annotations.from_frame(
            y.to_frame().assign(task=y.task_codes), range(len(y)), self.classes_
        )
        # A worker who was not seen in training is taken to be an average one.
        known = np.concatenate([self.confusions_, self.confusions_.mean(axis=0, keepdims=True)])
        confusions = known[positions(y.workers, self.annotators_.index)]
        featureless = X is None or not hasattr(self, "n_features_in_")
        prior = self.class_prior_ if featureless else self.predict_proba(X)
        joint = np.log(prior.clip(1e-12)) + log_evidence(y.matrix, np.log(confusions.clip(1e-12)))
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        return float(weights @ special.logsumexp(joint, axis=1) / (weights @ y.matrix.sum(axis=1)))

    def _check_fit_inputs(self, X: Any, y: Any) -> tuple[Any, Annotations]:
        """X as an array, CSR matrix, Dask array or None, with row i belonging to `y.tasks[i]`."""
        name = type(self).__name__
        for stale in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        if X is None and self._needs_features:
            raise ValueError(f"{name} needs features X. CrowdGP and DawidSkene work without.")
        if isinstance(y, Annotations):
            X, y = match_items(X, y)
            X = None if X is None else self._check_features(X, y.tasks, reset=True)
        else:
            tasks = X.index if isinstance(X, pd.DataFrame) and X.index.is_unique else None
            X = None if X is None else self._check_features(X, tasks, reset=True)
            X, y = match_items(X, _one_annotator(y, tasks, name))
        if y.n_votes == 0:
            raise ValueError("There are no votes: every label is missing.")
        check_size(y)
        if self._binary_only and len(y.classes) > 2:
            raise ValueError(
                f"Only binary classification is supported by {name}, but the votes have "
                f"{len(y.classes)} classes: {preview(y.classes)}. Use CrowdGP, or "
                "y.one_against_all."
            )
        if self._binary_only and len(y.classes) < 2:
            raise ValueError(
                f"Every vote is for one class, {preview(y.classes)}. Name the other with classes=."
            )
        self.classes_ = y.classes
        return X, y

    def _check_new_items(self, X: Any) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "n_features_in_"):
            raise ValueError(
                f"This {type(self).__name__} was fitted on votes alone, so it cannot label new "
                "items. Its results are in labels_ and probas_."
            )
        if X is None:
            raise ValueError("New items need features, but X is None.")
        return self._check_features(X, X.index if isinstance(X, pd.DataFrame) else None, False)

    def _check_features(self, X: Any, tasks: pd.Index | None, reset: bool) -> Any:
        if is_dask(X) and self._streams_rows:
            if X.ndim != 2:
                raise ValueError(f"X must be items x features, but its shape is {X.shape}.")
            if np.isnan(X.shape).any():
                raise ValueError(UNKNOWN_CHUNKS)
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            # A mapped file keeps its type, since converting it would load it whole.
            types = "numeric" if isinstance(X, np.memmap) else [np.float64, np.float32]
            X = validate_data(
                self, X, reset=reset, accept_sparse="csr", dtype=types, ensure_all_finite=False
            )
        row = first_bad_row(X)
        if row is not None:
            item = f"row {row}" if tasks is None else f"item {preview(tasks[[row]])} (row {row})"
            raise ValueError(f"The features of {item} hold NaN or infinity, or exceed float32.")
        return sparse.csr_array(X) if sparse.issparse(X) else X

    def _store_results(
        self,
        y: Annotations,
        probas: np.ndarray,
        confusions: np.ndarray,
        annotators: pd.DataFrame | None = None,
    ) -> None:
        self.probas_ = pd.DataFrame(probas, index=y.tasks, columns=y.classes, copy=False)
        # Rounded, so that a tie goes to the first class whatever order the votes were summed in.
        best = probas.round(9).argmax(axis=1)
        self.labels_ = pd.Series(y.classes[best], index=y.tasks, name="label")
        self.class_prior_ = probas.mean(axis=0)
        self.confusions_ = confusions
        if annotators is None:
            annotators = annotator_table(y, confusions, self.class_prior_)
        self.annotators_ = annotators

    def _record_convergence(self, converged: bool, n_iter: int) -> None:
        self.converged_, self.n_iter_ = converged, n_iter
        if not converged:
            message = f"{type(self).__name__} had not converged after {n_iter} iterations."
            advice = " Raise max_iter or tol." if hasattr(self, "max_iter") else ""
            warnings.warn(message + advice, ConvergenceWarning, stacklevel=3)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = not self._binary_only
        return tags


def match_items(X: Any, y: Annotations) -> tuple[Any, Annotations]:
    """Line the rows of X up with the items: by id if X is a DataFrame that has ids."""
    if isinstance(X, pd.DataFrame | pd.Series) and not X.index.equals(y.tasks):
        rows = positions(y.tasks, X.index)
        if (rows >= 0).all():
            unvoted = np.setdiff1d(np.arange(len(X)), rows)
            if len(unvoted):
                return X, y.reindex(X.index)
            return X.iloc[rows], y
        numbered = X.index.name is None and pd.api.types.is_integer_dtype(X.index)
        if not (numbered and (X.index.equals(pd.RangeIndex(len(y))) or (rows < 0).all())):
            raise ValueError(
                f"X has no row for task {preview(y.tasks[rows < 0])}. Index X by task id, or pass "
                "an array whose row i belongs to y.tasks[i]."
            )
    if X is not None:
        n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        if is_dask(X) and np.isnan(n_rows):
            raise ValueError(UNKNOWN_CHUNKS)
        if n_rows != len(y):
            raise ValueError(
                f"X has {n_rows:,} rows but the votes cover {len(y):,} items. Row i must belong to "
                "y.tasks[i]; name items without votes in Annotations.from_frame(tasks=...)."
            )
    return X, y


def _one_annotator(y: Any, tasks: pd.Index | None, name: str) -> Annotations:
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if isinstance(y, pd.DataFrame) and y.shape[1] > 1:
        raise ValueError("Wrap a table of votes in Annotations.from_frame or .from_matrix.")
    labels = column_or_1d(y, warn=True)
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) == 1:
        raise ValueError(
            "y holds one class only. If it was an Annotations, something turned it into an array: "
            "cross_val_predict does so for method='predict_proba'."
        )
    rows = np.arange(len(labels), dtype=np.int32)
    ids = tasks if tasks is not None and len(tasks) == len(rows) else pd.RangeIndex(len(rows))
    worker = pd.Index([0], name="worker")
    return Annotations(ids.rename("task"), worker, classes, rows, 0 * rows, codes.astype(np.int32))
