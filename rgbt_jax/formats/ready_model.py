"""`people`: the model that needs no training, put together from DETR's published weights."""

from pathlib import Path

import jax
import jax.numpy as jnp
import safetensors.numpy

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.errors import InputError
from rgbt_jax.models.detr.network import Detr
from rgbt_jax.models.detr.published import detr_weights
from rgbt_jax.models.downloads import published_weights
from rgbt_jax.ops.compilation import compute_dtype
from rgbt_jax.structures import Params
from rgbt_jax.tasks.people.prediction import PeoplePredictor

NAME = "people"
CAMERAS = Cameras(false_colour=False, optional=("rgb", "aux"), polarity=1)

_REPOSITORY, _REVISION = "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
_SHA256 = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"

PROVENANCE = {
    "about": f"COCO's photographs. It is {_REPOSITORY} (Apache-2.0), run on each camera.",
    "data": "coco",
    "revision": _REVISION,
    "classes": ["person"],
    "holdout": "balanced",
}


def ready_predictor(dtype: str) -> tuple[PeoplePredictor, Params]:
    quick = dtype == "auto" and jax.default_backend() == "cpu" and _processor_has_bfloat16()
    network = Detr(dtype=jnp.dtype("bfloat16") if quick else compute_dtype(dtype))
    path = published_weights(_REPOSITORY, _REVISION, _SHA256)
    try:
        params = detr_weights(safetensors.numpy.load_file(path), network)
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(
            f"{path.resolve()} is damaged ({error}). Delete it, to download it again."
        ) from error
    return PeoplePredictor(network), jax.device_put(params, jax.local_devices()[0])


def _processor_has_bfloat16() -> bool:
    """Without those instructions, it is slower than float32."""
    about = Path("/proc/cpuinfo")
    return about.exists() and "avx512_bf16" in about.read_text()
