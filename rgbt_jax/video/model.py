"""The model that `rgbt_jax.load` returns."""

from rgbt_jax.inference.model import Model


class StreamingModel(Model):
    """A model that also takes videos."""
