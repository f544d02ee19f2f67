"""The stochastic model of a gene network, and its simulation."""
