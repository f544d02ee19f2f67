"""The model's kernels."""
