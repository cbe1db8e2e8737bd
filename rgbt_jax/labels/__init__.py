"""Readers of the label formats that annotation tools write."""
