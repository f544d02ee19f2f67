"""Cells and the files that they come in."""

LIKELY = 0.5  # the score above which an edge is more likely than not
