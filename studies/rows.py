"""What the study trains: a preset, its changes and its data for each row of the tables."""

import dataclasses

from rgbt_jax.configs.loading import load_config
from rgbt_jax.training.optimizers import Recipe
from studies.measures import CROWDS, against_quarters, by_crowd_size, under_faults, without_undo_drift


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    preset: str
    # "val" trains on all of `train`, "held_out" scores on stretches of it, and "generated" on CROWDS.
    data: str
    changes: dict = dataclasses.field(default_factory=dict)
    seeds: int = 2
    measures: tuple = ()  # of studies/measures.py: each takes the model and the scored split

    def config(self, seed):
        config = load_config(self.preset)
        config.update_from_flattened_dict(self.changes | {"seed": seed})
        if self.data == "generated":
            config.data.update(name="generated", generated=dataclasses.asdict(CROWDS))
        return config


_SHORT_COUNT = {"train.steps": 400}
_SHORT_DETECT = {"train.steps": 300, "model.undo_drift": False}
_PAPER_RECIPE = {
    "data.batch_size": 1,
    "data.augment": load_config("rgbtcc").data.augment.to_dict(),
    "train": dataclasses.asdict(Recipe(2800, learning_rate=1e-5, weight_decay=1e-4)),
}
_RANDOM = {"imagenet": ""}
_ON_CROWDS = (under_faults, against_quarters, by_crowd_size)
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
    Row("VGG counter", "own_count:vgg", "val", seeds=3, measures=(under_faults, against_quarters)),
    Row("VGG detector", "own_detect:vgg", "val", measures=(under_faults, without_undo_drift)),
    *(
        Row(name, "own_count:vgg", "held_out", _SHORT_COUNT | changes, seeds=3 if name == "MAT" else 2)
        for name, changes in _COUNTERS.items()
    ),
    Row("MAT, a quarter of the time", "own_count:vgg", "held_out", {"train.steps": 240}, seeds=3),
    Row("MAT, the same time", "own_count:vgg", "held_out", {"train.steps": 2200}, seeds=1),
    Row("MAT, the paper's recipe", "own_count:vgg", "held_out", _PAPER_RECIPE | _RANDOM, seeds=3),
    Row("MAT, the paper's recipe from ImageNet", "own_count:vgg", "held_out", _PAPER_RECIPE, 1),
    *(
        Row(name, "own_count:vgg", "generated", _SHORT_COUNT | changes, measures=_ON_CROWDS * (name == "MAT"))
        for name, changes in (_COUNTERS | _FROM_RANDOM).items()
    ),
    *(
        Row(name, f"own_detect:vgg,{variant}", "held_out", _SHORT_DETECT)
        for name, variant in _DETECTORS.items()
    ),
)
