"""The arguments of every command that opens a model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import rgbt_jax

if TYPE_CHECKING:
    from rgbt_jax.inference.model import Model


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a run folder or its model.safetensors")
    parser.add_argument(
        "--config", help="the config that defines your own fusion block, if the model has one"
    )
    parser.add_argument(
        "--dtype",
        choices=("auto", "float32", "bfloat16"),
        default="auto",
        help="auto is float32 on a CPU, else bfloat16",
    )


def open_model(args: argparse.Namespace) -> "Model":
    return rgbt_jax.load(args.model, args.config, args.dtype)
