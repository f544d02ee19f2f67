"""A fitted network beside the cells that it was fitted to: the numbers behind plots and pages."""
