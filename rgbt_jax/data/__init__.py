"""Reading, pairing and batching on the host, in NumPy."""
