"""From cells to a pseudotime and a branch for each."""
