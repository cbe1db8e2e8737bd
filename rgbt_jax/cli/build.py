"""Build a benchmark's TFDS dataset from its download, without TensorFlow."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=("rgbt_cc", "shanghaitech_rgbd", "kaist", "cvc14"))
    parser.add_argument(
        "--manual_dir", default="", help="the archive or its folder (default: DATA_DIR/downloads/manual)"
    )
    parser.add_argument("--data_dir", default="", help="where to build (default: ~/tensorflow_datasets)")
    parser.add_argument("--train_frames", default="", help="for kaist: a list of the frames to train on")


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.datasets.benchmarks.builders import prepared

    builder = prepared(args.name, args.manual_dir, args.data_dir, args.train_frames)
    sizes = ", ".join(f"{name} {split.num_examples}" for name, split in builder.info.splits.items())
    partial = " (a partial copy)" if builder.info.metadata["partial"] else ""
    print(f"{args.name}{partial} is ready in {builder.data_dir}. Pairs: {sizes}.")
