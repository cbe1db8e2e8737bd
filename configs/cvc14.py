"""CVC-14 with the model of Lee et al., best started from a KAIST run. It has the variants of kaist.py.

    python main.py --config=configs/cvc14.py[:VARIANT] --config.data.root=DIR --config.init_from=runs/kaist

The paper's figures, which have not been reproduced with this code, are in rgbt_jax/reporting/papers.py.
`rgbt table RUN...` prints them beside yours.
"""

from ml_collections import ConfigDict

from rgbt_jax.configs import cvc14


def get_config(variant: str = "") -> ConfigDict:
    config = cvc14.get_config(variant)
    # Copy this file and change keys here, such as config.train.steps.
    return config
