"""Where a detector errs: its proposals, and its misses and false alarms by size and lighting."""

import argparse

import jax
import numpy as np

import rgbt_jax
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.ops.boxes import iou
from rgbt_jax.ops.compilation import compiled

_SIZES = {"under 30 px": (0, 30), "30 to 60 px": (30, 60), "over 60 px": (60, np.inf)}
_COLUMNS = ("People", "RGB RPN finds", "Second RPN finds", "Either finds", "Missed", "False alarms")


def _overlaps(first, second):
    """Pads both lists to one of a few lengths, since each length is compiled."""
    padded = (np.pad(boxes, ((0, -len(boxes) % 64), (0, 0))) for boxes in (first, second))
    return np.asarray(iou(*padded))[: len(first), : len(second)] >= 0.5


def _tallies(model, split):
    """A lighting, a height and a row of counts, for each person and each false alarm."""

    @compiled
    def propose(params, pair):
        network = model.predictor.network.bind({"params": params})
        return [
            network.regions([scan], pair, network.candidates, network.proposals)
            for scan in network.scan(pair)[1]
        ]

    for example in split:
        people, lighting = example.labels.boxes.xyxy[~example.labels.boxes.ignore], example.labels.lighting
        scaled = model.predictor.at_working_size(example)
        wanted = scaled.labels.boxes.xyxy[~example.labels.boxes.ignore]
        proposals = jax.device_get(propose(model.params, model.predictor.prepare([example])))
        rgb, aux = (_overlaps(wanted, rois.rgb[rois.valid]).any(axis=1) for rois in proposals)
        (found,) = model.predictor.predict(model.params, [example])
        boxes, missed = found.boxes[: found.count], np.ones(len(people), bool)
        for box, hits in zip(boxes, _overlaps(boxes, people), strict=True):
            if (hits & missed).any():
                missed[(hits & missed).argmax()] = False
            else:
                yield lighting, box[3] - box[1], (0, 0, 0, 0, 0, 1)
        for box, *row in zip(people, rgb, aux, rgb | aux, missed, strict=True):
            yield lighting, box[3] - box[1], (1, *row, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a detector with two RPNs")
    parser.add_argument("--data", required=True, help="a folder with a val split")
    args = parser.parse_args()
    model = rgbt_jax.load(args.model)
    split = open_dataset("folder", args.data, cameras=model.cameras).splits["val"]
    lighting, heights, counts = map(np.array, zip(*_tallies(model, split), strict=True))
    groups = {name: (low <= heights) & (heights < high) for name, (low, high) in _SIZES.items()}
    groups |= {name: lighting == name for name in sorted(set(lighting) - {""})} | {"all": heights >= 0}
    print("| |", " | ".join(_COLUMNS), "|\n" + "|---" * (1 + len(_COLUMNS)) + "|")
    for name, members in groups.items():
        print(f"| {name} |", " | ".join(map(str, counts[members].sum(axis=0))), "|")


if __name__ == "__main__":
    main()
