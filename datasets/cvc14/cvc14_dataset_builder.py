"""The entry for `tfds build datasets/cvc14`."""

from rgbt_jax.datasets.benchmarks import builders


class Builder(builders.Cvc14):
    """CVC-14. TFDS wants the class here, and takes its name from this file."""
