"""RGBT-CC with the recipe of Wu et al. The default is BL+MAT+SSP.

    python main.py --config=configs/rgbtcc.py[:VARIANT] --config.data.root=DIR

A variant is csrnet_ROW or bl_ROW. The rows of the paper's Table 2 are early, late, mat and mat_ssp, and
rgb and aux are each camera alone.

Add `tuned` for the small presets' recipe in place of the paper's.

The paper's figures, which have not been reproduced with this code, are in rgbt_jax/reporting/papers.py.
`rgbt table RUN...` prints them beside yours.
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import rgbtcc


def get_config(variant: str = "") -> ConfigDict:
    config = rgbtcc.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
