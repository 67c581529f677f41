"""Models of other kinds of answer: several questions, scores and comparisons."""
