"""KAIST with the model of Lee et al.: CAT, an RPN for each camera, MFT and the content-aware loss.

    python main.py --config=configs/kaist.py[:VARIANT] --config.data.root=DIR

The paper's miss rates in percent, which have not been reproduced with this code:

    variant                    All     Day     Night
    halfway                    25.75   24.88   26.59
    one_rpn                    20.45   21.66   20.47
    concatenation              13.12   14.45   12.87
    pairwise_no_content_loss   13.54   14.87   13.01
    pairwise                   12.42   13.75   12.11
    no_content_loss            10.14   10.87    9.74
    (default)                   7.03    7.51    6.53

The variant ssp, which is not in the paper, starts with masked pretraining.
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import kaist


def get_config(variant: str = "") -> ConfigDict:
    config = kaist.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
