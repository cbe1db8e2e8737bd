"""The model file and prediction."""
