"""The arguments of every command that opens a model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import rgbt_jax

if TYPE_CHECKING:
    from rgbt_jax.inference.model import Model


def add_model_arguments(parser: argparse.ArgumentParser, default: str = "") -> None:
    """With a `default`, the model is an option."""
    meaning = "a run folder, its model.safetensors, or the ready model: people"
    if default:
        parser.add_argument("--model", type=Path, default=default, help=f"{meaning} (default: {default})")
    else:
        parser.add_argument("model", type=Path, help=meaning)
    parser.add_argument(
        "--config", help="the config that defines your own fusion block, if the model has one"
    )
    parser.add_argument(
        "--dtype",
        choices=("auto", "float32", "bfloat16"),
        default="auto",
        help="auto is bfloat16 on a TPU or a recent GPU, and for `people` on a processor that has it",
    )


def open_model(args: argparse.Namespace) -> "Model":
    return rgbt_jax.load(args.model, args.config, args.dtype)
