"""Reading votes, features and known answers from the files that people have.

`votes.read_annotations` is the pipeline, and its steps are these:

1. `sources` turns each file, sheet, zip member or frame into a table of text.
2. `platforms` or else `layouts` finds the answers in it, and returns them with a row for each.
   They share `columns`, which knows the headings, and `statuses`.
3. `joining` makes one long table of them all.
4. `labels` gives each class one spelling, and says which answers are no vote.
5. `checks` refuses a result that looks misread, and `report` shows what was chosen.

Advice names an option in backticks, as Python spells it. The command line rewrites it as a flag.
"""

from crowdgp.readers.items import read_features, read_gold
from crowdgp.readers.report import ReadingReport
from crowdgp.readers.votes import ReadAnnotations, read_annotations

__all__ = ["ReadAnnotations", "ReadingReport", "read_annotations", "read_features", "read_gold"]
