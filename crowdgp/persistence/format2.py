"""Format 2 held CrowdGP's workers as the fields of their model. This turns it into format 3.

It builds no crowdgp class, so it stays as it is when they change.
"""

from typing import Any


def upgrade(value: Any) -> Any:
    return value
