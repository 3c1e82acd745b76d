"""Users' data as checked, padded sequences."""
