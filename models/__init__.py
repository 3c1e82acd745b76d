"""Declarations: emissions, topologies and latent structures. Nothing here runs inference."""
