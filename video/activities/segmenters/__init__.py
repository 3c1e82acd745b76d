"""From counts to segments, off-line and on-line."""
