"""The vectorised kernels, compiled for the baseline instruction set."""
