"""Bayesian fits through NumPyro."""
