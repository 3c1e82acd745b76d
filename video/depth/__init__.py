"""`layers`: point tracks grouped by motion and ordered in depth."""
