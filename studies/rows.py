"""What the study trains: a preset, its changes and its data for each row of the tables."""

import dataclasses

from rgbt_jax.configs.loading import load_config
from rgbt_jax.training.optimizers import Recipe
from studies.measures import CROWDS, against_quarters, by_crowd_size, by_lighting, under_faults


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    preset: str
    # "val" trains on all of `train`, "held_out" scores on stretches of it, and "generated" on CROWDS.
    data: str
    changes: dict = dataclasses.field(default_factory=dict)
    seeds: int = 2
    measures: tuple = ()  # of studies/measures.py: each takes the model and the scored split
    folder: str = ""  # another dataset, beside MSRS's folder
    labelled: int = 0  # if not 0, only this many training frames are used

    def config(self, seed):
        config = load_config(self.preset)
        config.update_from_flattened_dict(self.changes | {"seed": seed})
        if self.data == "generated":
            config.data.update(name="generated", generated=dataclasses.asdict(CROWDS))
        return config


_SHORT_COUNT = {"train.steps": 400}
_SHORT_DETECT = {"train.steps": 300}
_SHORT = {"train.steps": 1200, "eval_every": 0}
_MEDIUM = {"train.steps": 2800, "eval_every": 0}
_FOLD = {"train.steps": 2200, "eval_every": 0, "data.folds": 5}
_THERMAL = {"model.fusion": "aux"}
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
    Row("MSRS", "own_detect", "val", measures=(by_lighting,)),
    Row("HIT-UAV", "own_detect", "val", folder="hit_uav"),
    Row("MSRS, medium", "own_detect", "val", _MEDIUM, 1, (by_lighting,)),
    Row("HIT-UAV, medium", "own_detect", "val", _MEDIUM, 1, folder="hit_uav"),
    Row("MSRS, medium, thermal alone", "own_detect", "val", _MEDIUM | _THERMAL, 1, (by_lighting,)),
    Row("MSRS, short", "own_detect", "val", _SHORT, 1, (by_lighting,)),
    Row("HIT-UAV, short", "own_detect", "val", _SHORT, 1, folder="hit_uav"),
    Row("MSRS, short, thermal alone", "own_detect", "val", _SHORT | _THERMAL, 1, (by_lighting,)),
    *(
        Row(f"MSRS, short, {pairs} pairs", "own_detect", "val", _SHORT, 1, labelled=pairs)
        for pairs in (20, 50)
    ),
    Row("MSRS, short, MAT", "own_detect", "val", _SHORT | {"model.fusion": "mat", "train.steps": 500}, 1),
    Row("MSRS", "own_count", "val", measures=(by_lighting,)),
    Row("Beijing BRT", "own_count", "val", folder="beijing_brt"),
    *(
        Row(f"UCF_CC_50, fold {fold}", "own_count", "val", _FOLD | {"data.fold": fold}, 1, folder="ucf_cc_50")
        for fold in range(5)
    ),
    Row("Both cameras", "own_count", "generated", _SHORT_COUNT, 1, (by_crowd_size,)),
    Row("Thermal alone", "own_count", "generated", _SHORT_COUNT | _THERMAL, 1),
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
