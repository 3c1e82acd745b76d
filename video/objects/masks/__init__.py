"""`propagate`: masks carried through a clip."""
