"""Standard errors and intervals for any declaration, from the curvature of its likelihood."""
