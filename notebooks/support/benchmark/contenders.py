"""This package's models, and the pipelines that a user would write instead.

Each is a generator of fitted models, with one for each stage at which it could be stopped.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.gaussian_process import GaussianProcessClassifier, kernels
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from crowdgp import RFFGPCR, SVGPCR, VFFGPCR, Annotations, CrowdGP
from crowdgp.baselines import DawidSkene
from crowdgp.compute.inputs import Inputs
from crowdgp.datasets import Dataset
from crowdgp.text import TextFeatures

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CROWD_KIT = "crowdkit.aggregation"


@dataclass(frozen=True)
class Fitted:
    predict_proba: Callable[[Any], np.ndarray]
    labels: np.ndarray  # of the training items, as class codes


@dataclass(frozen=True)
class Contender:
    stages: Callable[[Dataset, int], Iterator[Fitted]]  # from the data and a seed
    modules: tuple[str, ...] = ()  # imported before the clock starts

    @property
    def installed(self) -> bool:
        return all(find_spec(module.partition(".")[0]) for module in self.modules)


def own_labels(y: Annotations) -> np.ndarray:
    return _codes(DawidSkene().fit(None, y))


def crowd_kit_labels(y: Annotations) -> np.ndarray:
    from crowdkit.aggregation import DawidSkene

    votes = y.to_frame().assign(task=y.task_codes, label=y.label_codes)
    return DawidSkene(n_iter=100).fit_predict(votes).sort_index().to_numpy(int)


def _codes(model: Any) -> np.ndarray:
    return model.probas_.to_numpy().argmax(axis=1)


def _ours(make: Callable[..., Any], data: Dataset, seed: int) -> Iterator[Fitted]:
    model = make(random_state=seed, progress=False).fit(data.X, data.y)
    yield Fitted(model.predict_proba, _codes(model))


def _ours_on_text(encoder: str | None, data: Dataset, seed: int) -> Iterator[Fitted]:
    model = CrowdGP(random_state=seed, progress=False)
    pipeline = make_pipeline(TextFeatures("text", encoder, progress=False), model)
    yield Fitted(pipeline.fit(data.X, data.y).predict_proba, _codes(model))


def _boosting(
    aggregate: Callable[[Annotations], np.ndarray], data: Dataset, seed: int
) -> Iterator[Fitted]:
    labels = aggregate(data.y)
    model = HistGradientBoostingClassifier(random_state=seed).fit(data.X, labels)
    yield Fitted(model.predict_proba, labels)


def _logistic_on_text(encoder: str | None, data: Dataset, seed: int) -> Iterator[Fitted]:
    terms = partial(TfidfVectorizer, min_df=2, sublinear_tf=True, dtype=np.float32)
    parts = [terms(ngram_range=(1, 2)), terms(analyzer="char_wb", ngram_range=(2, 5))]
    if encoder:
        from sentence_transformers import SentenceTransformer

        encode = SentenceTransformer(encoder).encode
        parts.append(FunctionTransformer(lambda texts: sparse.csr_array(encode(texts))))
    labels, classifier = own_labels(data.y), LogisticRegressionCV(Cs=[0.3, 1, 3, 10], cv=5)
    pipeline = make_pipeline(make_union(*parts), classifier).fit(list(data.X["text"]), labels)
    yield Fitted(lambda new: pipeline.predict_proba(list(new["text"])), labels)


def _svgp(data: Dataset, seed: int) -> Iterator[Fitted]:
    """GPyTorch's sparse variational GP, after each of 12 epochs."""
    import gpytorch
    import torch
    from gpytorch import variational

    class Model(gpytorch.models.ApproximateGP):
        def __init__(self, inducing: torch.Tensor) -> None:
            factor = variational.CholeskyVariationalDistribution(len(inducing))
            super().__init__(variational.VariationalStrategy(self, inducing, factor, True))
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())
            self.kernel.base_kernel.lengthscale = Inputs.of(data.X).scale

        def forward(self, x: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    def predict_proba(new: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            parts = torch.tensor(new).float().split(4096)
            positive = torch.cat([likelihood(model.eval()(part)).mean for part in parts]).numpy()
        return np.column_stack([1 - positive, positive])

    torch.manual_seed(seed)
    labels = crowd_kit_labels(data.y)
    X, targets = torch.tensor(data.X).float(), torch.tensor(labels).float()
    model, likelihood = Model(X[:200].clone()), gpytorch.likelihoods.BernoulliLikelihood()
    bound = gpytorch.mlls.VariationalELBO(likelihood, model, len(X))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(12):
        model.train()
        for batch in torch.randperm(len(X)).split(1024):
            optimiser.zero_grad()
            (-bound(model(X[batch]), targets[batch])).backward()
            optimiser.step()
        yield Fitted(predict_proba, labels)


def _rbf_sampler(data: Dataset, seed: int) -> Iterator[Fitted]:
    """Cross-validated on 10,000 rows, then refitted on all."""
    labels, X = crowd_kit_labels(data.y), data.X.astype(np.float32)
    sampler = RBFSampler(n_components=400, random_state=seed)
    pipeline = make_pipeline(sampler, LogisticRegression(max_iter=200))
    grid = {"rbfsampler__gamma": [0.01, 0.03, 0.1], "logisticregression__C": [1, 10, 100]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss", refit=False)
    best = search.fit(X[:10_000], labels[:10_000]).best_params_
    yield Fitted(pipeline.set_params(**best).fit(X, labels).predict_proba, labels)


def _exact_gp(data: Dataset, seed: int) -> Iterator[Fitted]:
    """On the 2,000 rows that it can manage."""
    labels = crowd_kit_labels(data.y)
    model = GaussianProcessClassifier(1.0 * kernels.RBF(Inputs.of(data.X).scale))
    yield Fitted(model.fit(data.X[:2000], labels[:2000]).predict_proba, labels)


CONTENDERS = {
    "CrowdGP": Contender(partial(_ours, CrowdGP)),
    "RFF-200": Contender(partial(_ours, partial(RFFGPCR, 200))),
    "VFF-110": Contender(partial(_ours, partial(VFFGPCR, 110))),
    "SVGPCR, 200 points": Contender(partial(_ours, partial(SVGPCR, 200))),  # as SVGP has
    "Dawid-Skene + boosting": Contender(partial(_boosting, own_labels)),
    "crowd-kit + boosting": Contender(partial(_boosting, crowd_kit_labels), (CROWD_KIT,)),
    "crowd-kit + SVGP": Contender(_svgp, (CROWD_KIT, "gpytorch")),
    "crowd-kit + RBFSampler": Contender(_rbf_sampler, (CROWD_KIT,)),
    "crowd-kit + exact GP": Contender(_exact_gp, (CROWD_KIT,)),
    "CrowdGP on text": Contender(partial(_ours_on_text, None)),
    "Dawid-Skene + logistic": Contender(partial(_logistic_on_text, None)),
    "CrowdGP on text, embedded": Contender(
        partial(_ours_on_text, ENCODER), ("sentence_transformers",)
    ),
    "Dawid-Skene + logistic, embedded": Contender(
        partial(_logistic_on_text, ENCODER), ("sentence_transformers",)
    ),
}
