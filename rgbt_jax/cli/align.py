"""Fit the rig that maps a second camera with another view onto the RGB image."""

import argparse
import json
import logging
from pathlib import Path

from rgbt_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rgb", type=Path, required=True, help="an RGB image, or a folder of them")
    parser.add_argument("--aux", type=Path, required=True, help="the same from the thermal or depth camera")
    parser.add_argument(
        "--out", type=Path, default=Path("rig.json"), help="the rig file; the overlay goes beside it"
    )
    parser.add_argument(
        "--points", type=Path, help="a CSV of rgb_x, rgb_y, aux_x, aux_y (default: match the edges)"
    )


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from rgbt_jax.cameras.cameras import Cameras
    from rgbt_jax.cameras.rig_fitting import rig_from_files
    from rgbt_jax.datasets.folders.pairing import pair_paths
    from rgbt_jax.drawing.overlays import save_picture
    from rgbt_jax.drawing.sheets import alignment_overlay
    from rgbt_jax.labels.matched_points import read_matches

    pairs = [(rgb, aux) for _, rgb, aux in pair_paths(args.rgb.expanduser(), args.aux.expanduser())]
    out = args.out.expanduser()
    overlay = out.with_name(f"{out.stem}_overlay.png")
    inputs = {path.resolve() for pair in pairs for path in (*pair, args.points) if path}
    if inputs & {out.resolve(), overlay.resolve()}:
        raise InputError(f"--out={out} would overwrite one of the inputs. Choose another name.")
    alignment = rig_from_files(pairs, args.points and read_matches(args.points), args.points)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(alignment.rig.to_json(), indent=2) + "\n")
    save_picture(overlay, alignment_overlay(*Cameras("stretch", rig=alignment.rig).prepare(*pairs[0])))
    residuals = alignment.residuals
    print(f"Residual: {np.median(residuals):.2f} px at the median of {len(residuals)} matches.")
    print(f"Wrote {out}. Look at {overlay}, then train with --config.data.rig={out}.")
    if args.points and len(residuals) == 4:
        logging.getLogger(__name__).warning("Four points always fit exactly. Add more to test the fit.")
    elif args.points and residuals.max() > alignment.rig.rgb_size[1] / 100:
        logging.getLogger(__name__).warning(
            "Point %d is %.0f px off. Check it in %s.", residuals.argmax() + 1, residuals.max(), args.points
        )
