"""Crowd counting: density regression from points."""
