"""`rgbt label`: from frames without labels to a dataset, by a model."""
