"""The search for each gene's regulators."""
