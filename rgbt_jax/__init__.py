"""Finding people with two cameras: RGB plus thermal or depth.

The work is imported on first use, so that `rgbt --help` does not wait for JAX.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rgbt_jax.errors import InputError, RgbtError, TrainingError

if TYPE_CHECKING:
    from ml_collections import ConfigDict

    from rgbt_jax.inference.zones import Zones
    from rgbt_jax.video.model import StreamingModel

__all__ = [
    "InputError",
    "RgbtError",
    "TrainingError",
    "get_config",
    "load",
    "load_zones",
    "train_and_evaluate",
]


def get_config(spec: str | Path) -> "ConfigDict":
    """A preset, a config file or a run's own config: "demo", "configs/rgbtcc.py:bl_late", "runs/demo"."""
    from rgbt_jax.configs.loading import load_config

    return load_config(str(spec))


def train_and_evaluate(config: "ConfigDict", workdir: str | Path) -> dict[str, Any]:
    """Runs or resumes a whole experiment, and returns the content of its results.json."""
    from rgbt_jax.experiment.run import train_and_evaluate

    return train_and_evaluate(config, Path(workdir).expanduser())


def load(
    path: str | Path, config: "ConfigDict | str | Path | None" = None, dtype: str = "auto"
) -> "StreamingModel":
    """Opens a run folder, a model file, an exported ONNX file, or the ready model "people".

    `config` is needed only for a model with your own fusion block.
    """
    from rgbt_jax.video.model import StreamingModel

    if Path(path).suffix == ".onnx":
        from rgbt_jax.inference.exported import read_exported

        return StreamingModel(**vars(read_exported(Path(path).expanduser(), dtype)))

    from rgbt_jax.formats.model_file import open_model
    from rgbt_jax.ops.cards import require_working_card

    require_working_card()
    loaded = get_config(config) if isinstance(config, str | Path) else config
    return StreamingModel(**vars(open_model(path, None if loaded is None else loaded.model.fusion, dtype)))


def load_zones(source: str | Path | Mapping[str, Any]) -> "Zones":
    """Named polygons to count in: a JSON or LabelMe file, or a dictionary of names and [x, y] corners."""
    from rgbt_jax.inference.zones import Zones

    return Zones(source)
