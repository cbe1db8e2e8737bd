"""The rgbt command."""
