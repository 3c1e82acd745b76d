"""Running a task for each recording, here or on a cluster, and keeping what it extracts."""
