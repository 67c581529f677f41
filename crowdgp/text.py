"""Features from a column of text."""

import hashlib
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, product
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


@dataclass(eq=False, repr=False)
class TextFeatures(TransformerMixin, BaseEstimator):
    """TF-IDF of words, word pairs and runs of characters, and optionally a text's embedding.

    Parameters
    ----------
    column : str
        The column of the frame that holds the text.
    embed : str, optional
        The name or folder of a sentence-transformers model, whose vectors join the terms. It needs
        the `embed` extra. Code that comes with a model is never run. An encoder reads only
        the start of a long text, and a warning says how many texts that cuts. The terms use it all.
    progress : bool
        Whether to show a progress bar while embedding.
    prefix : str
        Put before each text for the encoder alone. The e5 models expect "query: ".

    Attributes
    ----------
    vocabularies_ : list of dict
        For each kind of term: the `settings` that find and hash it, the `hashes` that at least two
        texts have, and their `idf`, 1 + log((1 + texts) / (1 + texts that have it)).
    encoder_ : str or None
        The model's name, or its folder's full path. A saved model does not hold its weights.
    revision_ : str or None
        The model's commit on the Hub, or a checksum of its folder. New texts get that same model.

    Examples
    --------
    >>> texts = pd.DataFrame({"review": ["a good film", "a bad film", "good"]})
    >>> features = TextFeatures("review").fit_transform(texts)
    >>> (features @ features.T).toarray().round(1)[2]
    array([1.3, 0.2, 2. ], dtype=float32)
    """

    n_features_in_ = 1

    column: str
    embed: str | None = None
    progress: bool = True
    prefix: str = ""

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([self.column], dtype=object)

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Find the terms that the texts share, and their weights."""
        texts = self._texts(X)
        self.encoder_, self.revision_ = self.embed, None
        if self.embed is not None and Path(self.embed).is_dir():
            self.encoder_ = str(Path(self.embed).resolve())
        if self.encoder_ is not None:
            self.revision_ = _revision(self.encoder_)
            _encoder(self.encoder_, self.revision_)  # fails before the slow work, and stays cached
        self.vocabularies_: list[dict[str, Any]] = []
        for settings in KINDS_OF_TERM:
            n_texts = np.zeros(settings["n_features"], dtype=np.int32)
            for batch in chunks(len(texts), BATCH_TEXTS):
                n_texts += np.bincount(_count(texts[batch], settings).indices, None, len(n_texts))
            hashes = np.flatnonzero(n_texts >= MIN_TEXTS)
            if len(hashes):
                idf = 1 + np.log((1 + len(texts)) / (1 + n_texts[hashes]), dtype=np.float32)
                self.vocabularies_.append({"settings": settings, "hashes": hashes, "idf": idf})
        if not self.vocabularies_:
            raise ValueError(f"Column {self.column!r} has text for fewer than two items.")
        return self

    def transform(self, X: pd.DataFrame) -> sparse.csr_array:
        """A sparse row for each text. Each kind of term, and the embedding, has length one."""
        check_is_fitted(self, "vocabularies_")
        texts = self._texts(X)
        embedding, rows = self._embedding([self.prefix + text for text in texts]), []
        for batch in chunks(len(texts), BATCH_TEXTS):
            parts = [_tf_idf(texts[batch], **terms) for terms in self.vocabularies_]
            rows.append(sparse.hstack([*parts, sparse.csr_array(embedding[batch])], format="csr"))
        return sparse.vstack(rows, format="csr")

    def _texts(self, X: pd.DataFrame) -> list[str]:
        return X[self.column].astype("string").fillna("").tolist()

    def _embedding(self, texts: list[str]) -> np.ndarray:
        if self.encoder_ is None:
            return np.empty((len(texts), 0), dtype=np.float32)
        encoder = _encoder(self.encoder_, self.revision_)
        limit = encoder.max_seq_length or np.inf
        long = [text for text in texts if len(text) > limit / 4]  # at most four tokens a character
        lengths = (len(encoder.tokenizer(text, verbose=False)["input_ids"]) for text in long)
        if n_cut := sum(length > limit for length in lengths):
            cut = f"The encoder reads only the first {limit} tokens of a text, which cuts {n_cut:,}"
            warnings.warn(f"{cut} of these {len(texts):,}. Every word still counts.", stacklevel=2)
        vectors = encoder.encode(texts, normalize_embeddings=True, show_progress_bar=self.progress)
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


def _revision(name: str) -> str | None:
    """What the name stands for today. The Hub's files come in a folder named after their commit."""
    if Path(name).is_dir():
        return _checksum(Path(name))
    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    repositories = [f"sentence-transformers/{name}", name] if "/" not in name else [name]
    for repository, file in product(repositories, ["modules.json", "config.json"]):
        with suppress(ImportError, OSError, ValueError):  # loading the encoder will say why
            from huggingface_hub import hf_hub_download

            return Path(hf_hub_download(repository, file, cache_dir=cache)).parent.name
    return None


def _checksum(folder: Path) -> str:
    """Of the files in it, but for hidden ones such as git's."""
    total = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts):
            with path.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


@lru_cache(maxsize=1)
def _encoder(name: str, revision: str | None) -> Any:
    if revision and Path(name).is_dir() and _checksum(Path(name)) != revision:
        raise ValueError(f"The encoder in {name} has changed since the fit. Restore it, or refit.")
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ValueError("Embedding text needs an extra: pip install 'crowdgp[embed]'.") from error
    try:
        return SentenceTransformer(name, revision=revision, trust_remote_code=False)
    except (OSError, ValueError) as error:
        wanted = "a sentence-transformers model, such as all-MiniLM-L6-v2, or its folder"
        fix = f"`embed=` names {wanted}. A model's own code is never run."
        raise ValueError(f"Cannot load the encoder {name!r}. {fix} The cause: {error}") from error
