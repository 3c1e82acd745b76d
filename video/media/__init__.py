"""Frames in and out: files, image folders and streams, with their true times."""
