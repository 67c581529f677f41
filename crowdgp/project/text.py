"""Features from a column of text."""

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer

MAX_TERMS = 4096


def text_features(column: str) -> ColumnTransformer:
    """TF-IDF of words, and of character runs, which also serve scripts without spaces."""
    settings = {"sublinear_tf": True, "max_features": MAX_TERMS // 2, "dtype": np.float32}
    return ColumnTransformer(
        [
            ("words", TfidfVectorizer(token_pattern=r"\w+", **settings), column),
            (
                "characters",
                TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), **settings),
                column,
            ),
        ],
        sparse_threshold=1.0,
    )
