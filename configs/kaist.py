"""KAIST with the model of Lee et al.: CAT, an RPN for each camera, MFT and the content-aware loss.

    python main.py --config=configs/kaist.py[:VARIANT] --config.data.root=DIR

The variants are the other rows of the paper's Tables 3 and 4: halfway, one_rpn, concatenation,
pairwise_no_content_loss, pairwise and no_content_loss. The variant ssp, which is not in the paper, starts
with masked pretraining.

Add `tuned` for the small presets' recipe in place of the paper's.

The paper's figures, which have not been reproduced with this code, are in rgbt_jax/reporting/papers.py.
`rgbt table RUN...` prints them beside yours.
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import kaist


def get_config(variant: str = "") -> ConfigDict:
    config = kaist.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
