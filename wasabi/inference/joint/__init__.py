"""The joint method: a gene's likelihood given the other genes of the same cell."""

from wasabi.inference.joint.method import search

__all__ = ["search"]
