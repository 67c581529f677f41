"""Learning from noisy crowd labels."""

from crowdgp.analysis.active import next_questions
from crowdgp.crowd.estimators import CrowdClassifier, CrowdGP
from crowdgp.fourier.models import RFFGPCR, VFFGPCR
from crowdgp.ircm.estimator import IRCM
from crowdgp.persistence import load_model, save_model
from crowdgp.readers import read_annotations, read_features
from crowdgp.votes.annotations import Annotations

__all__ = [
    "IRCM",
    "RFFGPCR",
    "VFFGPCR",
    "Annotations",
    "CrowdClassifier",
    "CrowdGP",
    "load_model",
    "next_questions",
    "read_annotations",
    "read_features",
    "save_model",
]
