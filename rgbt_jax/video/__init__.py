"""Prediction over time."""
