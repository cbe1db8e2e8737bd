"""ShanghaiTechRGBD with the recipe of Wu et al. The default is CSRNet+MAT+SSP.

    python main.py --config=configs/shanghaitech_rgbd.py[:VARIANT] --config.data.root=DIR

The paper's test figures, which have not been reproduced with this code:

    variant          GAME(0)  GAME(1)  GAME(2)  GAME(3)  RMSE
    bl_early         8.94     11.57    15.68    22.49    12.49
    bl_late          8.23     9.91     13.12    19.59    12.44
    bl_mat           6.61     8.16     10.90    16.62    9.39
    bl_mat_ssp       5.39     6.73     8.98     13.66    7.77
    csrnet_early     4.92     6.78     9.47     13.06    7.41
    csrnet_late      4.94     6.54     8.75     11.96    7.11
    csrnet_mat       4.05     5.49     7.49     10.25    6.01
    csrnet_mat_ssp   3.54     4.82     6.52     9.07     5.28

Each camera alone: csrnet_rgb, csrnet_aux, bl_rgb, bl_aux.
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import shanghaitech_rgbd


def get_config(variant: str = "") -> ConfigDict:
    config = shanghaitech_rgbd.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
