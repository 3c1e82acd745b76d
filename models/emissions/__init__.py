"""Emissions: what each state produces."""
