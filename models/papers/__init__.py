"""The models of the two video pipelines."""
