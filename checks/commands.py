"""Takes the installed package through every `rgbt` command, at a tiny size.

The commands run in an empty folder, so they see the installed files and never the checkout's.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from importlib import metadata
from pathlib import Path

import numpy as np

from checks import tiny
from tests import trees, videos

_FRAMES = 3


class Commands:
    def __init__(self, folder):
        self.folder, self.used = folder, set()
        self._environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self._environment |= {
            "JAX_PLATFORMS": "cpu",
            "JAX_COMPILATION_CACHE_DIR": str(folder / "compiled"),
            "TFDS_DATA_DIR": str(folder / "tfds"),
            "HF_HUB_OFFLINE": "1",
        }

    def __call__(self, *words, writes=()):
        """Returns what the command printed. It must succeed, and write those files."""
        start, program = time.monotonic(), Path(sysconfig.get_path("scripts"), "rgbt")
        process = subprocess.run(
            [program, *words], cwd=self.folder, env=self._environment, capture_output=True, text=True
        )
        missing = [name for name in writes if not (self.folder / name).exists()]
        if process.returncode or missing:
            fault = f"ended with status {process.returncode}" if process.returncode else f"left out {missing}"
            sys.exit(f"{process.stdout}{process.stderr}\nrgbt {' '.join(words)} {fault}.")
        print(f"{time.monotonic() - start:5.0f} s  rgbt {' '.join(words[:2])}", flush=True)
        self.used.add(words[0])
        return process.stdout

    def unused(self):
        return set(re.findall(r"^    (\w+)", self("--help"), re.MULTILINE)) - self.used


def train(rgbt, preset, run, settings):
    # A report that fails is only a warning, so its file is asked for.
    words = "train", f"--config={preset}", f"--workdir={run}", *tiny.as_flags(settings | {"train.steps": 2})
    rgbt(*words, writes=[f"{run}/model.safetensors", f"{run}/report.html"])
    return words


def predict_videos(rgbt, run):
    cameras = zip(*map(trees.frames, range(_FRAMES)), strict=True)
    for name, frames in zip(("rgb.mp4", "thermal.mkv"), cameras, strict=True):
        videos.write(rgbt.folder / name, frames, np.arange(_FRAMES) / 10, "libx264", "yuv420p")
    rgbt("predict", run, "--rgb=rgb.mp4", "--aux=thermal.mkv", "--out=video")
    rows = (rgbt.folder / "video/predictions.jsonl").read_text().splitlines()
    assert np.isfinite([json.loads(row)["count"] for row in rows]).sum() == _FRAMES, rows
    (movie,) = (rgbt.folder / "video").glob("*.mp4")
    assert len(videos.read(movie)) == _FRAMES


def check_counting(rgbt):
    trees.rgbt_cc(rgbt.folder / "rgbt_cc")
    rgbt("build", "rgbt_cc", "--manual_dir=rgbt_cc")
    words = train(rgbt, "rgbtcc", "counter", tiny.COUNTER | {"data.root": "rgbt_cc", "pretrain.steps": 2})
    (rgbt.folder / "counter/results.json").unlink()
    rgbt(*words, writes=["counter/results.json"])  # It has to restore the checkpoint.
    predict_videos(rgbt, "counter")
    rgbt("export", "counter", "--out=counter.onnx", "--size=128x96", writes=["counter.onnx"])
    assert "GAME" in rgbt("table", "counter")


def check_detection(rgbt):
    trees.own_folder(rgbt.folder / "own")
    assert json.loads(rgbt("check", "own", "--json"))["problems"] == []
    train(rgbt, "own_detect", "detector", tiny.CENTRES | {"data.root": "own"})
    rgbt("evaluate", "detector", "--data=own", "--plot=curve.png", writes=["curve.png"])
    rgbt("predict", "detector", "--rgb=own/rgb", "--aux=own/thermal", "--out=images")
    assert len((rgbt.folder / "images/predictions.jsonl").read_text().splitlines()) == 8
    rgbt("export", "detector", "--out=detector.onnx", "--size=128x96", writes=["detector.onnx"])
    rgbt("predict", "detector.onnx", "--rgb=own/rgb", "--aux=own/thermal", "--out=images")
    assert "centre detection" in rgbt("info", "detector")
    trees.save(rgbt.folder / "lines.json", '{"door": [[9, 0], [9, 40]]}')
    rgbt(
        "track", "images", "--fps=5", "--lines=lines.json", "--out=tracked", writes=["tracked/crossings.csv"]
    )
    rgbt(
        "label",
        "--rgb=own/rgb",
        "--aux=own/thermal",
        "--out=labelled",
        "--model=detector.onnx",
        writes=["labelled"],
    )


def check_tools(rgbt):
    trees.save(rgbt.folder / "labels/set06_V000_I00019.txt", trees.bbgt_text([(10, 20, 40, 80)]))
    trees.save(rgbt.folder / "boxes.txt", "1,10,20,30,60,0.9\n")
    scores = json.loads(rgbt("score", "labels", "boxes.txt", "--protocol=kaist", "--json"))
    assert scores["miss_rate"]["all"] < 1, scores

    for name, image in zip(("rgb.png", "thermal.png"), trees.frames(0), strict=True):
        trees.save(rgbt.folder / name, image)
    trees.save(rgbt.folder / "points.csv", "4,2,0,0\n94,2,90,0\n94,82,90,80\n4,82,0,80\n54,22,50,20\n")
    rgbt("align", "--rgb=rgb.png", "--aux=thermal.png", "--points=points.csv", writes=["rig.json"])


def main():
    libraries = ("jax", "flax", "optax", "orbax-checkpoint", "numpy", "av")
    print(
        f"Python {sys.version.split()[0]}",
        *(f"{name} {metadata.version(name)}" for name in libraries),
        sep=", ",
    )
    with tempfile.TemporaryDirectory() as folder:
        rgbt = Commands(Path(folder))
        for check in (check_tools, check_counting, check_detection):
            check(rgbt)
        if unused := rgbt.unused():
            sys.exit(f"These commands are not checked: {', '.join(sorted(unused))}. Add them to {__file__}.")


if __name__ == "__main__":
    main()
