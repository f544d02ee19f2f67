"""Containers for cells, and the names and scales that they use."""

LIKELY = 0.5  # the score above which an edge is more likely than not
