"""The joint method: each gene's distribution, and its correlations, against simulated cells."""

from wasabi.inference.joint.method import search

__all__ = ["search"]
