"""The methods that the two papers compare against."""

from crowdgp.baselines.linear import Raykar, Yan
from crowdgp.baselines.rodrigues import Rodrigues
from crowdgp.baselines.variational import GPMV, VGPCR
from crowdgp.baselines.voting import DawidSkene, MajorityVote

__all__ = ["GPMV", "VGPCR", "DawidSkene", "MajorityVote", "Raykar", "Rodrigues", "Yan"]
