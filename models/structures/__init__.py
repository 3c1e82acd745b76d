"""Latent structures: mixtures, HMMs, HSMMs and their topologies."""
