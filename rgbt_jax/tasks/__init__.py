"""A task has three parts: what training needs, a Predictor, and its Scoring."""
