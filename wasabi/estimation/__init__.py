"""What each gene's own measurements say about its rates."""

from wasabi.estimation.known import KnownRates, known_rates

__all__ = ["KnownRates", "known_rates"]
