"""Compiled inference shared by every model: forward-backward, Viterbi, EM and sweeps."""
