"""`activity` and `watch`: sources, the scene learnt from them, and what a reviewer gets."""
