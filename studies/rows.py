"""What the study trains: a preset, its changes and its data for each row of the tables."""

import dataclasses

from rgbt_jax.configs.loading import load_config
from rgbt_jax.datasets.generated import Scenes
from rgbt_jax.pipeline.augment import Augmentation
from rgbt_jax.training.optimizers import Recipe


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    preset: str
    # "val" trains on all of `train`, "held_out" scores on stretches of it, and "generated" on CROWDS.
    data: str
    changes: dict = dataclasses.field(default_factory=dict)
    seeds: int = 2
    faults: bool = False  # also score under each fault of a camera
    rescale: bool = False  # also score with the preset's scale and floor

    def config(self, seed):
        config = load_config(self.preset)
        config.update_from_flattened_dict(self.changes | {"seed": seed})
        if self.data == "generated":
            config.data.update(name="generated", generated=dataclasses.asdict(CROWDS))
        return config


CROWDS = Scenes(size=(480, 640), people=(0, 500), heights=(12.0, 40.0), pairs=(80, 8, 24))

_SHORT_COUNT = {"train.steps": 400}
_SHORT_DETECT = {"train.steps": 300, "model.undo_drift": False}
_PAPER_RECIPE = {
    # The paper has no floor. The scored frames choose one, which can only help it.
    "counting.calibrate_floor": True,
    "counting.floor": 0.0,
    "counting.calibrate_scale": False,
    "data.batch_size": 1,
    "data.augment": dataclasses.asdict(Augmentation()),
    "train": dataclasses.asdict(Recipe(2800, learning_rate=1e-5, weight_decay=1e-4)),
}
_RANDOM = {"imagenet": ""}
_COUNTERS = {
    "RGB alone": {"model.fusion": "rgb"},
    "Thermal alone": {"model.fusion": "aux"},
    "Early fusion": {"model.fusion": "early"},
    "Late fusion": {"model.fusion": "late"},
    "MAT": {},
    "MAT, pretrained": {"pretrain.steps": 150},
}
# The paper pretrains from random weights.
_FROM_RANDOM = {f"{name}, random weights": _COUNTERS[name] | _RANDOM for name in ("MAT", "MAT, pretrained")}
_DETECTORS = {
    "Halfway Fusion": "halfway",
    "CAT": "one_rpn",
    "CAT, two RPNs": "concatenation",
    "CAT, two RPNs, MFT": "no_content_loss",
    "CAT, two RPNs, MFT, content-aware loss": "",
}

ROWS = (
    Row("own_count", "own_count", "val", seeds=3, faults=True),
    Row("own_detect", "own_detect", "val", faults=True),
    *(
        Row(name, "own_count", "held_out", _SHORT_COUNT | changes, seeds=3 if name == "MAT" else 2)
        for name, changes in _COUNTERS.items()
    ),
    Row("MAT, a quarter of the time", "own_count", "held_out", {"train.steps": 240}, seeds=3),
    Row("MAT, the same time", "own_count", "held_out", {"train.steps": 2200}, seeds=1),
    Row("MAT, the paper's recipe", "own_count", "held_out", _PAPER_RECIPE | _RANDOM, seeds=3, rescale=True),
    Row("MAT, the paper's recipe from ImageNet", "own_count", "held_out", _PAPER_RECIPE, 1, rescale=True),
    *(
        Row(name, "own_count", "generated", _SHORT_COUNT | changes, faults=name == "MAT")
        for name, changes in (_COUNTERS | _FROM_RANDOM).items()
    ),
    *(Row(name, f"own_detect:{variant}", "held_out", _SHORT_DETECT) for name, variant in _DETECTORS.items()),
)
