"""`regions`: a hierarchy of space-time regions."""
