"""The tables of votes, their ids and classes, and the known answers."""

from crowdgp.votes.annotations import Annotations, tally
from crowdgp.votes.comparisons import Comparisons
from crowdgp.votes.ids import as_pandas, as_text, blamed_on, encode, locate, positions, preview
from crowdgp.votes.job import KNOWN, Job
from crowdgp.votes.questions import Questions, by_question
from crowdgp.votes.scores import Scores, as_scores
from crowdgp.votes.sorting import as_numbers, best_classes, class_values, median_classes
