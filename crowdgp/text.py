"""Features from a column of text."""

from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from crowdgp.compute.rows import chunks

KINDS_OF_TERM: list[dict[str, Any]] = [
    {"n_features": 2**23, "token_pattern": r"\w+", "ngram_range": (1, 2)},
    # Runs of characters also serve scripts without spaces.
    {"n_features": 2**23, "analyzer": "char_wb", "ngram_range": (1, 6)},
]
BATCH_TEXTS = 20_000  # keeps the temporary arrays small
MIN_TEXTS = 2  # a term that one text alone has says nothing of any other


class TextFeatures(TransformerMixin, BaseEstimator):
    """TF-IDF of words, word pairs and runs of characters, and optionally a text's embedding.

    Parameters
    ----------
    column : str
        The column of the frame that holds the text.
    embed : str, optional
        The name or folder of a sentence-transformers model, whose vectors join the terms. It needs
        the `embed` extra. Code that comes with a model is never run.
    progress : bool
        Whether to show a progress bar while embedding.

    Attributes
    ----------
    vocabularies_ : list of dict
        For each kind of term: the `settings` that find and hash it, the `hashes` that at least two
        texts have, and their `idf`, 1 + log((1 + texts) / (1 + texts that have it)).
    encoder_ : str or None
        The model's name, or its folder's full path. A saved model holds only this.

    Examples
    --------
    >>> texts = pd.DataFrame({"review": ["a good film", "a bad film", "good"]})
    >>> features = TextFeatures("review").fit_transform(texts)
    >>> (features @ features.T).toarray().round(1)[2]
    array([1.3, 0.2, 2. ], dtype=float32)
    """

    n_features_in_ = 1
    vocabularies_: list[dict[str, Any]]

    def __init__(self, column: str, embed: str | None = None, progress: bool = True) -> None:
        self.column = column
        self.embed = embed
        self.progress = progress

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([self.column], dtype=object)

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Find the terms that the texts share, and their weights."""
        self.encoder_, self.vocabularies_, texts = self.embed, [], self._texts(X)
        if self.embed is not None and Path(self.embed).is_dir():
            self.encoder_ = str(Path(self.embed).resolve())
        if self.encoder_ is not None:
            _encoder(self.encoder_)  # fails before the slow work, and stays cached
        for settings in KINDS_OF_TERM:
            n_texts = np.zeros(settings["n_features"], dtype=np.int32)
            for batch in chunks(len(texts), BATCH_TEXTS):
                n_texts += np.bincount(_count(texts[batch], settings).indices, None, len(n_texts))
            if len(hashes := np.flatnonzero(n_texts >= MIN_TEXTS)):
                idf = 1 + np.log((1 + len(texts)) / (1 + n_texts[hashes]), dtype=np.float32)
                self.vocabularies_.append({"settings": settings, "hashes": hashes, "idf": idf})
        if not self.vocabularies_:
            raise ValueError(f"Column {self.column!r} has text for fewer than two items.")
        return self

    def transform(self, X: pd.DataFrame) -> sparse.csr_array:
        """A sparse row for each text. Each kind of term, and the embedding, has length one."""
        check_is_fitted(self, "vocabularies_")
        texts = self._texts(X)
        embedding, rows = self._embedding(texts), []
        for batch in chunks(len(texts), BATCH_TEXTS):
            parts = [_tf_idf(texts[batch], **terms) for terms in self.vocabularies_]
            rows.append(sparse.hstack([*parts, sparse.csr_array(embedding[batch])], format="csr"))
        return sparse.vstack(rows, format="csr")

    def _texts(self, X: pd.DataFrame) -> list[str]:
        return X[self.column].astype("string").fillna("").tolist()

    def _embedding(self, texts: list[str]) -> np.ndarray:
        if self.encoder_ is None:
            return np.empty((len(texts), 0), dtype=np.float32)
        vectors = _encoder(self.encoder_).encode(
            texts, normalize_embeddings=True, show_progress_bar=self.progress
        )
        return vectors.astype(np.float32)


def _count(texts: list[str], settings: dict[str, Any]) -> sparse.csr_array:
    """Hashing keeps memory to the counts, and a saved model to a few arrays."""
    hasher = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32, **settings)
    if hasher.analyzer != "char_wb":
        return sparse.csr_array(hasher.transform(texts))
    # These runs stay within a word, so each distinct word is cut up only once.
    codes: dict[str, int] = {}
    words = [[codes.setdefault(word, len(codes)) for word in text.split()] for text in texts]
    starts = np.cumsum([0, *map(len, words)])
    entries = np.ones(starts[-1], dtype=np.float32), np.fromiter(chain(*words), int), starts
    uses = sparse.csr_matrix(entries, (len(texts), len(codes) + 1))
    return sparse.csr_array(uses @ hasher.transform([*codes, ""]))  # it refuses an empty list


def _tf_idf(
    texts: list[str], settings: dict[str, Any], hashes: np.ndarray, idf: np.ndarray
) -> sparse.csr_array:
    counts = _count(texts, settings)[:, hashes]
    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return normalize(counts, copy=False)


@cache
def _encoder(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ValueError(
            f"Embedding text with {name!r} needs an extra: pip install 'crowdgp[embed]'."
        ) from error
    try:
        return SentenceTransformer(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"Cannot load the encoder {name!r}. `embed=` takes the name of a sentence-transformers "
            "model on the Hugging Face Hub, such as all-MiniLM-L6-v2, or a folder that holds one. "
            f"Models that need code of their own are not run. The cause: {error}"
        ) from error
