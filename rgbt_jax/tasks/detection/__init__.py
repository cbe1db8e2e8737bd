"""Pedestrian detection (Lee et al.)."""
