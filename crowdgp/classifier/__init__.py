"""Classifiers that take probabilities of the classes, and give held-out log odds."""
