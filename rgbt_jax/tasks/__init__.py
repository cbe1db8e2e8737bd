"""A task is a model, its targets, its loss and its evaluation."""
