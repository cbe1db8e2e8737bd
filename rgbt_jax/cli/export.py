"""Write a model as an ONNX file, and check it against JAX."""

import argparse
import importlib.util
import logging
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import rgbt_jax
from rgbt_jax.errors import InputError

if TYPE_CHECKING:
    from rgbt_jax.datasets.dataset import Dataset
    from rgbt_jax.examples import Example
    from rgbt_jax.inference.model import Model

_DEFAULT_SIZE = (480, 640)
_SIDES = range(16, 4096 + 1)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a run folder or its model.safetensors")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.onnx", help="the file to write")
    parser.add_argument(
        "--size", metavar="WxH", help="of the frames that the file takes (default: that of --rgb, or 640x480)"
    )
    parser.add_argument(
        "--rgb", type=Path, metavar="FILE", help="an image to check with (default: a generated scene)"
    )
    parser.add_argument("--aux", type=Path, metavar="FILE", help="the same, from the second camera")
    parser.add_argument("--int8", action="store_true", help="convolve in 8-bit integers, for speed")
    parser.add_argument("--data", metavar="DIR", help="your own frames, to calibrate and score --int8 on")
    parser.add_argument(
        "--config", help="the config that defines your own fusion block, if the model has one"
    )


def run(args: argparse.Namespace) -> None:
    out, size = args.out.expanduser(), _parse_size(args.size) if args.size else None
    given = {path.expanduser().resolve() for path in (args.model, args.rgb, args.aux) if path}
    if out.suffix != ".onnx" or out.is_dir() or out.resolve() in given:
        raise InputError(f"--out={out} must name a file that ends in .onnx, and is not one of the inputs.")
    if bool(args.rgb) != bool(args.aux):
        raise InputError("Give both --rgb and --aux, or neither.")
    if args.int8 != bool(args.data):
        raise InputError("Give both --int8 and --data, or neither: the integers are fitted to your frames.")
    if args.model.suffix == ".onnx":
        raise InputError(
            f"{args.model} is exported already. Give the run folder or model file that it came from."
        )
    if not all(map(importlib.util.find_spec, needed := ["onnx", "onnxruntime", *["openvino"] * args.int8])):
        raise InputError(f"Export needs the `onnx` extra. Install it with: pip install {' '.join(needed)}")
    # Before ONNX Runtime is imported, which otherwise reports its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

    from rgbt_jax.cameras.images import show_size, size_of
    from rgbt_jax.files import write_whole
    from rgbt_jax.inference.export.check import compare
    from rgbt_jax.inference.export.onnx_file import to_onnx
    from rgbt_jax.inference.export.quantisation import frames_of, quantised
    from rgbt_jax.pipeline.augment import resize

    model = rgbt_jax.load(args.model, args.config, "float32")
    pair = _given_pair(model, args.rgb, args.aux, size) if args.rgb else _scene(size or _DEFAULT_SIZE)
    if args.int8:
        frames, labelled = frames_of(
            _dataset(model, args.data), size_of(pair.rgb) if size or args.rgb else None
        )
        if not args.rgb:  # Any larger frame is scaled on the host, which is quicker than in the file.
            pair = resize(frames[0], size or model.predictor.working_size(frames.labels[0].size))
    size = size_of(pair.rgb)
    out.parent.mkdir(parents=True, exist_ok=True)
    file = to_onnx(model, size)
    result = compare(file, model, pair)
    if args.int8:
        file, scores = quantised(file, model, frames, labelled, size)
    write_whole(out, file)
    print(
        f"Wrote {out} ({len(file) / 1e6:.1f} MB), for frames of {show_size(size)}. --size=WxH changes that."
    )
    if args.int8:
        print(scores)
        return
    print(f"On {args.rgb or 'a generated scene'}, JAX counts {result.count:.4g}; {result.difference}.")
    print(
        f"One pair takes {result.onnx_seconds * 1e3:.0f} ms in ONNX Runtime on the CPU, "
        f"and {result.jax_seconds * 1e3:.0f} ms in JAX."
    )
    log = logging.getLogger(__name__)
    if not result.count:
        log.warning("The model found nobody in that pair. For a stronger check, give --rgb and --aux.")
    if model.cameras.scaling == "stretch":
        log.warning("`rgbt predict` scales raw thermal values for the file. Your own code must do so too.")
    elif model.cameras.rig:
        log.warning("`rgbt predict` applies the rig for the file. Your own code must warp aux itself.")


def _dataset(model: "Model", root: str) -> "Dataset":
    from rgbt_jax.datasets.dataset import open_dataset

    classes = model.provenance["classes"]
    return open_dataset("auto", root, classes=classes, cameras=model.cameras, hold_out=False)


def _parse_size(text: str) -> tuple[int, int]:
    """Height first, as arrays have it."""
    sides = re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text)
    if not sides or not all(int(side) in _SIDES for side in sides.groups()):
        raise InputError(
            f"--size is {text!r}: give a width and a height from {_SIDES[0]} to {_SIDES[-1]}, as in 640x480."
        )
    return int(sides[2]), int(sides[1])


def _given_pair(model: "Model", rgb: Path, aux: Path, size: tuple[int, int] | None) -> "Example":
    from rgbt_jax.examples import Example
    from rgbt_jax.pipeline.augment import resize

    pair = Example.unlabelled(*model.cameras.prepare(rgb.expanduser(), aux.expanduser()))
    return resize(pair, size) if size else pair


def _scene(size: tuple[int, int]) -> "Example":
    from rgbt_jax.datasets.generated import Scenes

    heights = min(size) / 12, min(size) / 4
    return Scenes(size, people=(12, 12), heights=heights, pairs=(0, 1, 0)).splits()["val"][0]
