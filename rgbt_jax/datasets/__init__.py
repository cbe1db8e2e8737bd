"""Folders, benchmarks and generated scenes, as splits of labelled examples."""
