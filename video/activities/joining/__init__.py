"""Making one recording of several parts, each at the time that its clock gives."""
