"""Learning from noisy crowd labels."""

from crowdgp.active import next_questions
from crowdgp.annotations import Annotations
from crowdgp.crowd.estimators import CrowdClassifier, CrowdGP
from crowdgp.ircm import IRCM
from crowdgp.models import RFFGPCR, VFFGPCR
from crowdgp.persistence import load_model, save_model
from crowdgp.readers import read_annotations, read_features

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
