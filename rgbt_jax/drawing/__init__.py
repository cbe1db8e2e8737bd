"""Overlays and plots, from arrays."""
