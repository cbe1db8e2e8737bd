"""The entry for `tfds build datasets/shanghaitech_rgbd`."""

from rgbt_jax.datasets.benchmarks import builders


class Builder(builders.ShanghaitechRgbd):
    """ShanghaiTechRGBD. TFDS wants the class here, and takes its name from this file."""
