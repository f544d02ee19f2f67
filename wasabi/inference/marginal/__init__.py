"""The method of Bonnaffoux et al. (2019), which fits each gene's distributions on their own."""

from wasabi.inference.marginal.method import search

__all__ = ["search"]
