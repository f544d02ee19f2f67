"""Fitting and comparing ODE models of ordered cells."""
