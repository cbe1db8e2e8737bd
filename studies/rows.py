"""What the study trains. The rows of one group share an architecture, an optimiser and a length."""

import dataclasses

from rgbt_jax.data.augment import Augmentation
from rgbt_jax.training.optimizers import Recipe

FOLDS = 4
# "held_out" scores run n on fold n of `train`, and "val" trains on all of `train`.
RUNS = {"held_out": FOLDS, "val": 3, "generated": 3}


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    data: str
    changes: dict = dataclasses.field(default_factory=dict)
    faults: bool = False


@dataclasses.dataclass(frozen=True)
class Group:
    config: str
    changes: dict
    rows: tuple[Row, ...]


_SHORT = {"train.steps": 1050}
# The floor that the held-out stretches chose, so that `val` chooses nothing.
_FIXED_FLOOR = {"counting.calibrate_floor": False, "counting.floor": 0.02}
_PAPER_RECIPE = {
    "imagenet": "",
    "data.batch_size": 1,
    "data.augment": dataclasses.asdict(Augmentation()),
    "train": dataclasses.asdict(Recipe(5400, learning_rate=1e-5, weight_decay=1e-4)),
}


def _counter(name, changes, faults=False):
    return Group(
        "own_count", _SHORT | changes, (Row(name, "held_out"), Row(name, "generated", faults=faults))
    )


def _detector(name, variant):
    return Group(f"own_detect:{variant}", {"train.steps": 800}, (Row(name, "held_out"),))


GROUPS = (
    Group("own_count", {}, (Row("own_count", "val", _FIXED_FLOOR, faults=True),)),
    Group("own_count", _PAPER_RECIPE, (Row("The paper's recipe", "held_out"),)),
    _counter("RGB alone", {"model.fusion": "rgb"}),
    _counter("Thermal alone", {"model.fusion": "aux"}),
    _counter("Early fusion", {"model.fusion": "early"}),
    _counter("Late fusion", {"model.fusion": "late"}),
    _counter("MAT", {}, faults=True),
    _counter("MAT, pretrained", {"pretrain.steps": 300}),
    Group("own_detect", {}, (Row("own_detect", "val", faults=True),)),
    _detector("Halfway Fusion", "halfway"),
    _detector("CAT", "one_rpn"),
    _detector("+ two RPNs", "concatenation"),
    _detector("+ MFT", "no_content_loss"),
    _detector("+ content-aware loss", ""),
)
