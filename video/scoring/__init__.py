"""`score`: results beside their ground truth."""
