"""RFF without the warm start that flatters its growth in time."""

from crowdgp import RFFGPCR


class ColdRFF(RFFGPCR):
    """As the paper runs it: on all the items from the first iteration, however many there are."""

    _uses_pilots = False
