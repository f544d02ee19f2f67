"""Scores of edges and gates, from a fast regression repeated on resampled cells."""
