"""The scenes of `vidstate demo`. Each renders a clip into a folder, runs commands on it, and prints their scores."""
