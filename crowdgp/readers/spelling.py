from crowdgp.readers.labels import NO_ANSWER

__all__ = ["NO_ANSWER"]
