"""Stands for the package ../support, so that these notebooks also run by hand from this folder."""

from pathlib import Path

__path__ = [str(Path(__file__).parents[1] / "support")]
