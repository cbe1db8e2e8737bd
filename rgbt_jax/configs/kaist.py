"""KAIST with the paper's model. The variants are the other rows of its Tables 3 and 4."""

from ml_collections import ConfigDict

from rgbt_jax.configs.base import apply_variant
from rgbt_jax.configs.detection import benchmark_config, benchmark_variants
from rgbt_jax.labels.kaist_files import KAIST_SIZE

_EPOCH = 7601


def get_config(variant: str = "") -> ConfigDict:
    return apply_variant(benchmark_config("kaist", KAIST_SIZE, _EPOCH), variant, benchmark_variants(_EPOCH))
