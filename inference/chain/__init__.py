"""Kernels along a chain: forward, forward-backward and Viterbi. They take arrays, never a model."""
