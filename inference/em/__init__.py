"""Fitting by EM, which for a chain is Baum-Welch."""
