"""Loads JAX's CUDA plugin as far as that goes without a card."""

import importlib
import os
import sys
from importlib import metadata


def main():
    # JAX's own test of the libraries asks the driver for its cards.
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    plugins = [point for point in metadata.entry_points(group="jax_plugins") if "cuda" in point.value]
    if len(plugins) != 1:
        sys.exit(f"JAX needs one CUDA plugin, and has {[point.value for point in plugins]}.")
    (point,) = plugins
    plugin = importlib.import_module(point.value)
    plugin.initialize()
    if plugin.cuda_plugin_extension is None:
        sys.exit(f"{point.value} could not import its extension.")
    if point.dist.version != metadata.version("jaxlib"):
        sys.exit(f"{point.value} is {point.dist.version}, but jaxlib is {metadata.version('jaxlib')}.")
    print(f"{point.value} {point.dist.version} loads, with cuDNN {plugin.cuda_versions.cudnn_get_version()}.")


if __name__ == "__main__":
    main()
