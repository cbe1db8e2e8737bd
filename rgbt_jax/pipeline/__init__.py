"""From examples to training batches, on the host."""
