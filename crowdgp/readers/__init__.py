"""Reading votes, features and known answers from the files that people have."""

from crowdgp.readers.items import read_features, read_gold
from crowdgp.readers.votes import ReadAnnotations, ReadingReport, read_annotations

__all__ = ["ReadAnnotations", "ReadingReport", "read_annotations", "read_features", "read_gold"]
