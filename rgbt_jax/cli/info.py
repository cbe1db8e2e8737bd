"""Say what a model is, what it was trained on, and how it scored."""

import argparse
import json
from typing import Any

from rgbt_jax.cli.model_arguments import add_model_arguments, open_model

_SCALINGS = {"eight_bit": "8-bit frames", "stretch": "raw thermal values", "depth": "depth"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.formats.model_file import description_of

    model = open_model(args)
    description = getattr(model.predictor, "contract", None) or json.loads(description_of(model))
    if args.json:
        print(json.dumps(description))
        return
    rows = {
        "Task": description["task"].replace("_", " "),
        "Network": _listed(description["architecture"]),
        "Settings": _listed(description["settings"]),
        "Cameras": _cameras(description["cameras"]),
        "Trained on": model.provenance.get("about") or _data(model.provenance),
    }
    for name, text in rows.items():
        print(f"{name + ':':<12}{text}")
    if scores := model.provenance.get("validation"):
        print(f"Scores of step {model.provenance['step']}, on the frames that chose it:")
        print(model.scoring.describe("val", scores))


def _listed(fields: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {f'{value:.3g}' if isinstance(value, float) else value}" for name, value in fields.items()
    )


def _cameras(cameras: dict[str, Any]) -> str:
    if only := cameras.get("only"):
        return "one, as --rgb or --aux" if cameras.get("unnamed") else f"{only} alone"
    without = f"can do without {' or '.join(cameras['optional'])}" if cameras["optional"] else "needs both"
    rig = ", aligned by a rig" if cameras["rig"] else ""
    return f"rgb, and aux as {_SCALINGS[cameras['scaling']]}{rig}; it {without}"


def _data(provenance: dict[str, Any]) -> str:
    classes = f"classes: {', '.join(provenance['classes'])}"
    if not (data := provenance.get("trained_on")):
        return f"{provenance['data']} data ({classes}); the file says no more"
    by_model = f" ({data['model_labelled']} model-labelled)" if data["model_labelled"] else ""
    height, width = data["size"]
    frames = f"{data['frames']} frames{by_model} of {width}x{height}"
    return f"{data['name']}, {frames} with {data['people']} people ({classes})"
