"""Counting and detection by people's centres: the family of models for a user's own data."""
