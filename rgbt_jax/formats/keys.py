"""Every key of a config, and so of config.json: its meaning and its range. docs/keys.md is made from this.

A default is written once, in the class or the preset that the key belongs to. To rename or remove a key, or
to add one, raise FORMAT_VERSION and write the migration.
"""

import dataclasses

from rgbt_jax.datasets.folders.options import HOLDOUTS
from rgbt_jax.datasets.sources import BENCHMARKS
from rgbt_jax.formats.ranges import POSITIVE, SHARE, SWITCH, TEXT, Allowed, Choice, Number, Several, whole
from rgbt_jax.metrics import protocols
from rgbt_jax.models.counter import INITS, OUTPUTS, REGRESSORS
from rgbt_jax.models.fusion import FUSIONS
from rgbt_jax.models.resnet import RESNET_FUSIONS
from rgbt_jax.tasks.kinds import TASKS


@dataclasses.dataclass(frozen=True)
class Key:
    meaning: str
    allowed: Allowed
    may_change: bool = False  # when a run resumes: it says how the run is carried out, and not what it is
    bookkeeping: bool = False  # it cannot change a score either


def _bookkeeping(meaning: str, allowed: Allowed) -> Key:
    return Key(meaning, allowed, may_change=True, bookkeeping=True)


_STEPS, _COUNT, _SIDE, _DIM = whole(0, 10**9), whole(1, 100_000), whole(1, 8192), whole(1, 16_384)
_OVERLAP = Number(0, 1, above=True)

_RUN = {
    "task": Key("What the model does. It comes with the preset.", Choice(TASKS)),
    "seed": Key(
        "The weights, the data's order, augmentation and dropout follow from it.", whole(0, 2**32 - 1)
    ),
    "dtype": Key(
        "The type of the activations, or on a CPU of the products. `auto` is bfloat16 on a TPU or an NVIDIA "
        "GPU from Ampere on.",
        Choice(("auto", "float32", "bfloat16")),
    ),
    "parallel": Key("How a step is spread over devices.", Choice(("jit", "pmap")), may_change=True),
    "accumulate": Key(
        "Parts that a device splits its share of a batch into, to save memory.", whole(1, 4096)
    ),
    "init_from": Key("A run folder, model file or backbone to start from, in place of pretraining.", TEXT),
    "imagenet": Key("The weights to start from: a Hugging Face repository or a `.safetensors` file.", TEXT),
    "log_every": _bookkeeping("Steps between rows of the log.", whole(1, 10**9)),
    "checkpoint_every": _bookkeeping("Steps between checkpoints.", whole(1, 10**9)),
    "eval_every": Key("Steps between validations. There is always one at the end.", _STEPS, may_change=True),
}
_DATA = {
    "data.name": Key("The kind of data.", Choice(("folder", "auto", "generated", *BENCHMARKS))),
    "data.root": _bookkeeping("Your folder, or a benchmark's download.", TEXT),
    "data.data_dir": _bookkeeping("Where builds and unpacked archives go, if not in TFDS's folder.", TEXT),
    "data.classes": Key("The label classes that count as people.", Several(TEXT)),
    "data.rgb_folder": _bookkeeping("The RGB camera's folder, where no word in its name says so.", TEXT),
    "data.aux_folder": _bookkeeping("The second camera's, likewise.", TEXT),
    "data.holdout": Key("How `val` is taken from a folder that has none.", Choice(HOLDOUTS)),
    "data.folds": Key("The folds of cross-validation, or 0 for none.", whole(0, 1000)),
    "data.fold": Key("The one fold to run, from 0. With -1, all run in turn.", whole(-1, 999)),
    "data.rig": _bookkeeping("A file from `rgbt align`.", TEXT),
    "data.train_frames": _bookkeeping("For KAIST, a file that lists the frames to train on.", TEXT),
    "data.short_side": Key(
        "Frames are scaled to this, in training and in prediction. With 0, the centre network chooses "
        "it from the labels, and the papers' models take the one that all training frames share, "
        "but for a benchmark's.",
        whole(0, 8192),
    ),
    "data.batch_size": Key("Crops in a step, rounded up until they divide among the devices.", _COUNT),
    "data.augment.crop": Key("Height and width after scaling. A smaller image is padded.", Several(_SIDE, 2)),
    "data.augment.smallest_crop": Key(
        "Each side is drawn between this share of `crop` and all of it.", _OVERLAP
    ),
    "data.augment.scale": Key("The range of a random zoom.", Several(Number(0.01, 100), 2, rising=True)),
    "data.augment.flip": Key("The chance of a left-right flip.", SHARE),
    "data.augment.near_people": Key("The chance that a crop is placed on a person.", SHARE),
    "data.augment.gain": Key(
        "Each camera is made up to this many times brighter or darker.", Number(0.01, 100)
    ),
    "data.augment.drop_rgb": Key("The chance that the RGB image goes black.", SHARE),
    "data.augment.drop_aux": Key("The chance that the second camera's does. Never do both.", SHARE),
    "data.generated.size": Key("A generated scene's height and width.", Several(whole(16, 8192), 2)),
    "data.generated.people": Key("The fewest and the most in a scene.", Several(whole(0, 100_000), 2, True)),
    "data.generated.heights": Key(
        "A person's height at the horizon and at the bottom.", Several(POSITIVE, 2)
    ),
    "data.generated.pairs": Key("The scenes in train, val and test.", Several(whole(0, 10**6), 3)),
}
_NETWORK = {
    "model.width": Key(
        "A share of the backbone's channels, rounded to multiples of 16.", Number(0, 8, above=True)
    ),
    "model.fusion_dim": Key("The width of MAT's or CAT's tokens: a multiple of `fusion_heads`.", _DIM),
    "model.fusion_heads": Key("MAT's or CAT's attention heads.", _DIM),
    "model.dropout": Key("The rate in every transformer.", Number(0, 1, below=True)),
    "model.remat": Key("Recompute each stage for its gradient, to save memory.", SWITCH, may_change=True),
}
_MASKING = {
    "masking.rectangles": Key(
        "The fewest and the most that pretraining masks.", Several(whole(0, 1000), 2, True)
    ),
    "masking.rectangle_sides": Key("Their sides, as shares of the crop's.", Several(SHARE, 2, rising=True)),
}


def _recipe(stage: str, steps: Key) -> dict[str, Key]:
    keys = {
        "steps": steps,
        "optimizer": Key(
            "`adam` and `sgd` add the decay to the gradient, and the others keep it apart.",
            Choice(("adam", "adamw", "muon", "sgd")),
        ),
        "learning_rate": Key("The highest rate of the schedule.", Number(0, 10)),
        "weight_decay": Key("The strength of the decay.", Number(0, 10)),
        "schedule": Key(
            "`cosine` falls to zero, and `step` drops tenfold for the last third.",
            Choice(("constant", "cosine", "step")),
        ),
        "warmup": Key("The share of the steps over which the rate rises from zero.", SHARE),
        "clip_norm": Key("The limit on the whole gradient's norm. 0 sets none.", Number()),
    }
    return {f"{stage}.{name}": key for name, key in keys.items()}


SHARED_KEYS = {
    **_RUN,
    **_DATA,
    **_NETWORK,
    **_MASKING,
    **_recipe("pretrain", Key("The steps of masked pretraining. 0 skips it.", _STEPS)),
    **_recipe("train", Key("The steps of training. More steps continue a run.", whole(1, 10**9), True)),
}
_FUSION = "How the cameras meet. `rgb` and `aux` use one alone."
_VGG = {"model.fusion": Key(_FUSION, Choice(FUSIONS, or_module=True))}
_DRIFT = {"model.undo_drift": Key("In prediction, first move a shifted second image back.", SWITCH)}
_CENTRES = {
    "model.fusion": Key(_FUSION, Choice(RESNET_FUSIONS, or_module=True)),
    "model.frozen_stem": Key("Leave each camera's first layer as it starts, which saves time.", SWITCH),
    "data.augment.near_clutter": Key("The chance that a crop is placed on any spot that stands out.", SHARE),
    "data.augment.drop_aux_in_dark": Key(
        "The share of `drop_aux` that holds where RGB is dark, and so hides the labelled people.", SHARE
    ),
    "data.augment.stretch": Key("A crop is made up to this many times wider or narrower.", Number(0.1, 10)),
    "data.augment.gamma": Key("Each camera's gamma is drawn between this and its inverse.", Number(0.1, 10)),
}
TASK_KEYS = {
    "centre_counting": _CENTRES,
    "centre_detection": _CENTRES,
    "counting": {
        **_VGG,
        "model.backbone": Key("The layers alone. The variants also change the loss.", Choice(REGRESSORS)),
        "model.output": Key("What is done to the last layer's values.", Choice(OUTPUTS)),
        "model.density_unit": Key("The last layer works in units of this many people.", POSITIVE),
        "model.weight_init": Key("`normal` is the paper's N(0, 0.01).", Choice(INITS)),
        "counting.objective": Key("The loss.", Choice(("bayesian", "squared_error"))),
        "counting.sigma_bounds": Key(
            "Of the target's Gaussians, in pixels.", Several(POSITIVE, 2, rising=True)
        ),
        "counting.published_protocol": Key("Also score as the benchmark's own script does.", SWITCH),
        "counting.calibrate_scale": Key("Scale the last layer until training frames sum right.", SWITCH),
        "counting.floor": Key("Cells that hold fewer people than this count as empty.", SHARE),
    },
    "detection": {
        **_VGG,
        "model.anchor_heights": Key(
            "In pixels. With none, they are fitted to the labels.", Several(POSITIVE)
        ),
        "model.anchor_aspect": Key(
            "An anchor's width over its height. 0 fits it to the labels.", Number(0, 100)
        ),
        "model.rpns": Key("One proposal network for each camera, or one for both.", whole(1, 2)),
        "model.dense_rpn": Key("The RPNs learn from every anchor, and their scores count.", SWITCH),
        "model.pair_iou": Key("The overlap from which the cameras' proposals form a pair.", SHARE),
        "model.roi_size": Key("The side of a pooled region: a multiple of 3.", whole(3, 96)),
        "model.head": Key("What classifies a pair of regions.", Choice(("mft", "concatenation"))),
        "model.head_dim": Key("The head's width: a multiple of `head_heads`.", _DIM),
        "model.head_heads": Key("MFT's attention heads.", _DIM),
        "model.candidates": Key("The anchors of each RPN that enter NMS in prediction.", whole(1, 10**8)),
        "model.proposals": Key("The proposals that leave it. Crowded labels raise both.", whole(1, 10**6)),
        "model.nms_iou": Key("The overlap above which the weaker of two detections goes.", SHARE),
        **_DRIFT,
        "detection.protocol": Key("Whose rules score the run.", Choice(("own", *protocols.BENCHMARKS))),
        "detection.threshold": Key("The score that counts, until validation finds a better one.", SHARE),
        "detection.rpn_samples": Key("The anchors of an image that an RPN learns from.", _COUNT),
        "detection.rpn_positive_iou": Key("The overlap from which an anchor is a person.", _OVERLAP),
        "detection.train_candidates": Key("As `model.candidates`, in training.", _COUNT),
        "detection.train_proposals": Key("As `model.proposals`, in training.", _COUNT),
        "detection.roi_samples": Key("The regions of an image that the head learns from.", _COUNT),
        "detection.roi_positive_share": Key("The largest share of those that are people.", _OVERLAP),
        "detection.content_weight": Key("Lambda, the weight of the content-aware loss.", Number()),
        "detection.content_margin": Key("That loss's margin, m.", Number()),
    },
}


def keys_of(task: str) -> dict[str, Key]:
    return SHARED_KEYS | TASK_KEYS[task]
