"""Learning from noisy crowd labels."""

from crowdgp.annotations import Annotations
from crowdgp.crowd.estimators import CrowdClassifier, CrowdGP
from crowdgp.models import RFFGPCR, VFFGPCR

__all__ = ["RFFGPCR", "VFFGPCR", "Annotations", "CrowdClassifier", "CrowdGP"]
