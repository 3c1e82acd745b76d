"""What inference asks of the machine: precision, devices, cores and compiled code."""
