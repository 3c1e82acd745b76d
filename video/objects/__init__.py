"""`layers`, `regions` and `propagate`: from point tracks to depth order and masks (Lezama et al., 2011)."""
