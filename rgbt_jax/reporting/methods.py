"""The name that a paper's table would give to a config's model."""

from typing import Any

Settings = dict[str, Any]  # a config by dotted key, with values as JSON holds them

_BACKBONES = {"csrnet": "CSRNet", "bl": "BL"}
_FUSIONS = {
    "mat": "MAT",
    "cat": "CAT",
    "cat_pairwise": "pairwise CAT",
    "late": "late fusion",
    "halfway": "halfway fusion",
    "early": "early fusion",
    "rgb": "RGB only",
    "aux": "aux only",
}


def method_name(config: Settings) -> str:
    """Names every part that the papers' ablations switch, so that equal names mean the same row."""
    fusion = _FUSIONS.get(config.get("model.fusion", "")) or f"{config['model.fusion.own_block']} (own block)"
    if config["task"] == "counting":
        parts = [_BACKBONES[config["model.backbone"]], fusion]
    else:
        parts = [fusion]
        parts += ["two RPNs"] * (config["model.rpns"] == 2)
        parts += ["MFT"] * (config["model.head"] == "mft")
        parts += ["content-aware loss"] * bool(config["detection.content_weight"])
    pretrained = config["pretrain.steps"] and not config["init_from"]
    return " + ".join(parts + ["SSP"] * bool(pretrained))
