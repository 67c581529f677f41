"""Learning from noisy crowd labels: the true labels, a classifier, and whom to trust.

Each name is imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

_HOMES = {
    "Annotations": "votes.annotations",
    "Comparisons": "votes.comparisons",
    "CrowdClassifier": "crowd.estimators",
    "CrowdGP": "crowd.estimators",
    "CrowdRanking": "kinds.ranking",
    "CrowdScores": "kinds.scores",
    "EachQuestion": "kinds.questions",
    "IRCM": "ircm.estimator",
    "Questions": "votes.questions",
    "RFFGPCR": "fourier.models",
    "Scores": "votes.scores",
    "VFFGPCR": "fourier.models",
    "agreement": "analysis.agreement",
    "class_shares": "analysis.shares",
    "compare_groups": "analysis.differences",
    "load_model": "persistence",
    "mean_ratings": "analysis.shares",
    "next_questions": "analysis.active",
    "read_annotations": "readers",
    "read_comparisons": "readers",
    "read_features": "readers",
    "read_questions": "readers",
    "read_scores": "readers",
    "save_model": "persistence",
}

if TYPE_CHECKING:
    from crowdgp.analysis.active import next_questions as next_questions
    from crowdgp.analysis.agreement import agreement as agreement
    from crowdgp.analysis.differences import compare_groups as compare_groups
    from crowdgp.analysis.shares import class_shares as class_shares
    from crowdgp.analysis.shares import mean_ratings as mean_ratings
    from crowdgp.crowd.estimators import CrowdClassifier as CrowdClassifier
    from crowdgp.crowd.estimators import CrowdGP as CrowdGP
    from crowdgp.fourier.models import RFFGPCR as RFFGPCR
    from crowdgp.fourier.models import VFFGPCR as VFFGPCR
    from crowdgp.ircm.estimator import IRCM as IRCM
    from crowdgp.kinds.questions import EachQuestion as EachQuestion
    from crowdgp.kinds.ranking import CrowdRanking as CrowdRanking
    from crowdgp.kinds.scores import CrowdScores as CrowdScores
    from crowdgp.persistence import load_model as load_model
    from crowdgp.persistence import save_model as save_model
    from crowdgp.readers import read_annotations as read_annotations
    from crowdgp.readers import read_comparisons as read_comparisons
    from crowdgp.readers import read_features as read_features
    from crowdgp.readers import read_questions as read_questions
    from crowdgp.readers import read_scores as read_scores
    from crowdgp.votes.annotations import Annotations as Annotations
    from crowdgp.votes.comparisons import Comparisons as Comparisons
    from crowdgp.votes.questions import Questions as Questions
    from crowdgp.votes.scores import Scores as Scores
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(f"crowdgp.{_HOMES[name]}"), name)
        if name.isidentifier() and not name.startswith("_") and find_spec(f"crowdgp.{name}"):
            return import_module(f"crowdgp.{name}")
        raise AttributeError(f"module 'crowdgp' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
