"""SAM 2 as an optional front end: it sees some frames, and the flow and the MRF fill in the others."""
