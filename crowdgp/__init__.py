"""Learning from noisy crowd labels."""

from crowdgp.annotations import Annotations
from crowdgp.models import RFFGPCR, VFFGPCR

__all__ = ["RFFGPCR", "VFFGPCR", "Annotations"]
