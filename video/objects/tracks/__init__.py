"""Optical flow, and the point tracks that follow it."""
