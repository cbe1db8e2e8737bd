"""RGBT-CC with the recipe of Wu et al. The default is BL+MAT+SSP.

    python main.py --config=configs/rgbtcc.py[:VARIANT] --config.data.root=DIR

The paper's test figures, which have not been reproduced with this code:

    variant          GAME(0)  GAME(1)  GAME(2)  GAME(3)  RMSE
    csrnet_early     20.40    23.58    28.03    35.51    35.26
    csrnet_late      19.87    25.60    31.93    41.60    35.09
    csrnet_mat       15.39    19.70    24.65    30.75    25.55
    csrnet_mat_ssp   13.65    18.03    22.94    28.65    22.53
    bl_early         18.70    22.55    26.83    34.62    32.67
    bl_late          17.18    21.07    25.75    33.72    33.32
    bl_mat           13.61    18.08    22.79    31.35    24.48
    bl_mat_ssp       12.35    16.29    20.81    29.09    22.53

Each camera alone: csrnet_rgb, csrnet_aux, bl_rgb, bl_aux.
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import rgbtcc


def get_config(variant: str = "") -> ConfigDict:
    config = rgbtcc.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
