"""Running a task for each recording or piece of one, here or on a cluster, and keeping what it extracts."""
