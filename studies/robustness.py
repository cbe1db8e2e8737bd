"""Scores models under other sizes, palettes and failed cameras, and counts false alarms on healthy frames.

    python -m studies.robustness DETECTOR COUNTER --data=SAMPLES [--split=val] [--only=PATTERN]

SAMPLES is the folder of real samples that the tests use. Every fault is generated from its frames.
"""

import argparse
import collections
import dataclasses
import re
from pathlib import Path

import cv2
import numpy as np

import rgbt_jax
from rgbt_jax.cameras.video import Video
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.examples import Split
from rgbt_jax.inference.model import Model
from rgbt_jax.inference.watch import MOST_SAMPLED, Watch
from rgbt_jax.pipeline.augment import resize

# None of the product's tables, so that it stands for a maker's own shades.
_IRONBOW = [(0, 0, 0), (32, 0, 140), (204, 0, 119), (255, 165, 0), (255, 255, 255)]


def _in_palette(table):
    def change(example, *_):
        jpeg = cv2.imencode(".jpg", table[example.aux[..., 0]][..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
        return example.rgb, jpeg.tobytes()

    return change


def _opencv(code):
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], code)[0, :, ::-1]


def _between(colours):
    levels = np.linspace(0, len(colours) - 1, 256)
    return np.stack([np.interp(levels, range(len(colours)), x) for x in np.transpose(colours)], 1).astype(
        "u1"
    )


def _noisy(image, spread, rng):
    return (image + rng.normal(0, spread, image.shape[:2])[..., None]).clip(0, 255).astype(np.uint8)


def _sixteen_bits(example, hot):
    raw = 7000 + 3.3 * example.aux[..., 0]
    if hot:
        raw[20:80, 20:80] = 7000 + 3.3 * 255 * hot
    return example.rgb, raw.astype(np.uint16)


def _moved(image, right, down):
    return np.pad(image, ((down, 0), (right, 0), (0, 0)), "edge")[: len(image), : image.shape[1]]


def _as_it_is(example, *_):
    return example.rgb, example.aux


# Each takes an example, the split's first one, and a random generator. A size is in the name.
CASES = {
    "as recorded": _as_it_is,
    "0.75 times the size": _as_it_is,
    "2 times the size": _as_it_is,
    "3 times the size": _as_it_is,
    "black-hot": lambda x, *_: (x.rgb, 255 - x.aux),
    "black-hot, each pair alone": lambda x, *_: (x.rgb, 255 - x.aux),
    "ironbow": _in_palette(_between(_IRONBOW)),
    "inferno": _in_palette(_opencv(cv2.COLORMAP_INFERNO)),
    "jet": _in_palette(_opencv(cv2.COLORMAP_JET)),
    "swapped": lambda x, *_: (x.aux, x.rgb),
    "16-bit": lambda x, *_: _sixteen_bits(x, 0),
    "16-bit with a hot object": lambda x, *_: _sixteen_bits(x, 4),
    "thermal 8 px to the right": lambda x, *_: (x.rgb, _moved(x.aux, 8, 0)),
    "thermal 8 px down": lambda x, *_: (x.rgb, _moved(x.aux, 0, 8)),
    "thermal black": lambda x, *_: (x.rgb, 0 * x.aux),
    "thermal capped": lambda x, _, rng: (x.rgb, _noisy(0 * x.aux + 110, 2, rng)),
    "thermal saturated": lambda x, *_: (x.rgb, 0 * x.aux + 255),
    "thermal noisy": lambda x, _, rng: (x.rgb, _noisy(x.aux, 40, rng)),
    "thermal frozen": lambda x, first, _: (x.rgb, first.aux),
    "RGB black": lambda x, *_: (0 * x.rgb, x.aux),
    "RGB capped": lambda x, _, rng: (_noisy(0 * x.rgb + 110, 2, rng), x.aux),
    "RGB saturated": lambda x, *_: (0 * x.rgb + 255, x.aux),
    "RGB noisy": lambda x, _, rng: (_noisy(x.rgb, 60, rng), x.aux),
    "RGB frozen": lambda x, first, _: (first.rgb, x.aux),
}


def answers(model, examples, case, change):
    """As `rgbt predict` gives them for a folder. Also the labels, at the case's size."""
    zoom = float(case.split()[0]) if "times" in case else 1

    def scaled(example):
        return resize(example, tuple(round(zoom * side) for side in example.labels.size))

    def pair(index):
        return change(scaled(examples[index]), examples[0], np.random.default_rng(index))

    watch = Watch(model, map(pair, range(0, len(examples), -(-len(examples) // MOST_SAMPLED))))
    found = [
        (Watch(model) if "alone" in case else watch).answer(model.view(*pair(index)))
        for index in range(len(examples))
    ]
    labels = [scaled(example).labels for example in examples]
    predictions = [answer or model.nobody(each.size) for (answer, _), each in zip(found, labels, strict=True)]
    return predictions, [(*view.warnings, *["no count"] * (not answer)) for answer, view in found], labels


def count_error(predictions, labels, lighting=""):
    pairs = zip(predictions, labels, strict=True)
    return np.mean([abs(found.count - len(x.points)) for found, x in pairs if lighting in ("", x.lighting)])


def figures(model, predictions, labels):
    error = f"count error {count_error(predictions, labels):.2f}"
    if predictions[0].boxes is None:
        return error
    return f"{error}, AP50 {model.scoring.score(predictions, Split(labels, None))['ap50']:.3f}"


def without_thermal(predictions, labels):
    day = np.array([len(x.points) for x in labels if x.lighting == "day"])
    empty = [found.count for found, x in zip(predictions, labels, strict=True) if not len(x.points)]
    return (
        f"by day {count_error(predictions, labels, 'day'):.2f}, where the best constant has "
        f"{np.abs(day - np.median(day)).mean():.2f}; {np.mean(empty):.2f} in {len(empty)} empty frames"
    )


def on_msrs(model, examples, only):
    if re.search(only, "unprotected"):
        plain = [model.run({"rgb": example.rgb, "aux": example.aux}) for example in examples]
        print(f"  {'unprotected':30}{figures(model, plain, [example.labels for example in examples])}")
    for case in filter(re.compile(only).search, CASES):
        predictions, warnings, labels = answers(model, examples, case, CASES[case])
        words = collections.Counter(word for row in warnings for word in row)
        print(f"  {case:30}{figures(model, predictions, labels)}  {dict(words) or ''}", flush=True)
        if case == "thermal black":
            print(f"  {'':30}{without_thermal(predictions, labels)}")


def on_llvip(model, samples):
    for name in ("voc", "coco"):
        split = _whole(model, samples / "llvip" / name)
        predictions, _, labels = answers(model, list(split), "", _as_it_is)
        total, people = sum(found.count for found in predictions), sum(len(x.points) for x in labels)
        print(f"  LLVIP, {name:23}{total:.1f} for {people}, {figures(model, predictions, labels)}")


def _whole(model, folder, name="all"):
    return open_dataset("folder", str(folder), cameras=model.cameras, hold_out=False).splits[name]


class _WithoutNetwork(Model):
    """No warning on a healthy frame depends on what the network finds."""

    def run(self, frames):
        return self.nobody(next(iter(frames.values())).shape[:2])


def _healthy(samples):
    def files(pattern):
        return sorted(samples.glob(pattern))

    for name, rgb, aux in (
        ("MSRS train", "msrs/train/rgb/*", "msrs/train/thermal/*"),
        ("MSRS val", "msrs/val/rgb/*", "msrs/val/thermal/*"),
        ("LLVIP", "llvip/*/visible/*", "llvip/*/infrared/*"),
        ("KAIST", "kaist/pairs/*visible*", "kaist/pairs/*lwir*"),
    ):
        yield name, ((*pair, None) for pair in zip(files(rgb), files(aux), strict=True))
    yield "HIT-UAV", ((None, path, None) for path in files("hit_uav/JPEGImages/*"))
    yield "Beijing BRT", ((path, None, None) for path in files("beijing_brt/train/frame/*"))
    yield "UCF_CC_50", ((path, None, None) for path in files("ucf_cc_50/**/*.jpg"))
    yield "camera files", ((None, path, None) for path in files("cameras/thermal*") + files("cameras/flir*"))
    for folder in files("cameras/video*"):
        videos = (Video(folder / name).frames(print) for name in ("rgb.mp4", "thermal.mp4"))
        yield folder.name, ((a.pixels, b.pixels, a.time) for a, b in zip(*videos, strict=True))


def false_alarms(model, samples):
    model = _WithoutNetwork(**{x.name: getattr(model, x.name) for x in dataclasses.fields(model) if x.init})
    for name, frames in _healthy(samples):
        watch = Watch(model)
        rows = [watch.predict(*frame).warnings for frame in frames]
        words = collections.Counter(word for row in rows for word in row)
        print(f"  {name:30}{sum(map(bool, rows))} of {len(rows)}  {dict(words) or ''}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--data", required=True, type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--every", type=int, default=1, help="take only every so many frames of the split")
    parser.add_argument("--only", default="", help="a pattern for the cases, LLVIP and healthy")
    args = parser.parse_args()
    for path in args.models:
        model = rgbt_jax.load(path)
        print(path)
        split = _whole(model, args.data / "msrs", args.split)
        on_msrs(model, [split[index] for index in range(0, len(split), args.every)], args.only)
        if re.search(args.only, "LLVIP"):
            on_llvip(model, args.data)
    if re.search(args.only, "healthy"):
        print("Healthy frames with a warning")
        false_alarms(model, args.data)


if __name__ == "__main__":
    main()
