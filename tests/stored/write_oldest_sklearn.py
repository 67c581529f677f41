"""Write models that hold scikit-learn's estimators, under the oldest versions that crowdgp allows.

    uv run --isolated --no-dev --with scikit-learn==1.6.0 --with skops==0.13.0 \\
        python tests/stored/write_oldest_sklearn.py

A file that exists is kept. The items and votes are the simulated ones of write_stored.py.
"""

import json
from pathlib import Path

import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline

from crowdgp import Annotations, CrowdClassifier, save_model

HERE = Path(__file__).parent
FOLDER = HERE / "oldest-sklearn"


def features():
    return pd.read_csv(HERE / "items.csv", index_col="task")[["a", "b", "c"]]


def around(estimator):
    return CrowdClassifier(estimator, n_folds=2, max_rounds=1, random_state=0)


def models():
    return {
        "histogram-boosting": around(
            HistGradientBoostingClassifier(max_iter=1, min_samples_leaf=3)
        ),
        "boosting": around(GradientBoostingClassifier(n_estimators=1, max_depth=1)),
        "sgd": around(SGDClassifier(loss="log_loss", alpha=0.1)),
        "imputer": make_pipeline(SimpleImputer(), around(LogisticRegression())),
    }


if __name__ == "__main__":
    X = features()
    y = Annotations.from_frame(pd.read_csv(HERE / "votes.csv"), X.index)
    for name, model in models().items():
        path = FOLDER / f"{name}.skops"
        if not path.exists():
            save_model(model.fit(X, y), path, trusted=["_loss.CyHalfMultinomialLoss"])
            path.with_suffix(".json").write_text(json.dumps(model.predict_proba(X[:6]).tolist()))
