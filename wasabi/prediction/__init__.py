"""What the networks predict for a perturbation, and which perturbation to try next."""
