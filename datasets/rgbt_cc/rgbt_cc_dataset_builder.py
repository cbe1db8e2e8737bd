"""The entry for `tfds build datasets/rgbt_cc`."""

from rgbt_jax.datasets.benchmarks import builders


class Builder(builders.RgbtCc):
    """RGBT-CC. TFDS wants the class here, and takes its name from this file."""
