"""The entry for `tfds build datasets/kaist`."""

from rgbt_jax.datasets.benchmarks import builders


class Builder(builders.Kaist):
    """KAIST Multispectral Pedestrian. TFDS wants the class here, and takes its name from this file."""
