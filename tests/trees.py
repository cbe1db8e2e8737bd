"""Small folders in each benchmark's official layout, with the dirt of the real downloads.

Every function writes under `root` and returns it. People are bright in both cameras, at `people(seed, size)`.
"""

import json

import numpy as np
import PIL.Image
import scipy.io

SIZE = (96, 128)


def people(seed, size=SIZE):
    """One to three boxes (x1, y1, x2, y2) with whole corners, tall enough for KAIST's rules."""
    rng = np.random.default_rng(seed)
    height, width = size
    tall, lane = min(60, (height - 16) // 2 * 2), (width - 12) // 3
    corners = [(6 + lane * i + rng.integers(lane - 12), rng.integers(6, height - tall - 5)) for i in range(3)]
    return np.array([[x, y, x + 12, y + tall] for x, y in corners[: 1 + seed % 3]])


def centres(boxes):
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def frames(seed, size=SIZE, boxes=None):
    """An RGB frame and a grey one."""
    rgb = np.random.default_rng(seed).integers(20, 60, (*size, 3), np.uint8)
    grey = rgb[..., 0].copy()
    for left, top, right, bottom in people(seed, size) if boxes is None else boxes:
        rgb[top:bottom, left:right], grey[top:bottom, left:right] = (240, 200, 120), 230
    return rgb, grey


def save(path, content, **options):
    """Writes text, JSON, a MAT file or an image, and makes its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_bytes(content.encode())
    elif path.suffix == ".json":
        path.write_text(json.dumps(content))
    elif path.suffix == ".mat":
        scipy.io.savemat(path, content, do_compression=True)
    else:
        PIL.Image.fromarray(content).save(path, **options)
    return path


def save_on_its_side(path, upright):
    """As a camera that is held in portrait does: landscape pixels, and a tag that says to turn them."""
    exif = PIL.Image.Exif()
    exif[274] = 6
    return save(path, np.rot90(upright), exif=exif, quality=95)


def yolo_text(boxes, size=SIZE):
    table = np.hstack([centres(boxes), boxes[:, 2:] - boxes[:, :2]]) / np.tile(size[::-1], 2)
    return "".join("0 {:.8f} {:.8f} {:.8f} {:.8f}\n".format(*row) for row in table)


def own_folder(root, count=8, size=SIZE, labelled=True):
    """rgb/, thermal/ and YOLO labels/, with no splits."""
    for seed in range(count):
        rgb, thermal = frames(seed, size)
        save(root / "rgb" / f"frame{seed}.png", rgb)
        save(root / "thermal" / f"frame{seed}.png", thermal)
        if labelled:
            save(root / "labels" / f"frame{seed}.txt", yolo_text(people(seed, size), size))
    return root


def rgbt_cc(root, counts=(4, 2, 2), size=SIZE):
    """Ids are 1000, 1003, ... and are also the seeds. The last pair of each split is in portrait."""
    names, seed = [], 1000
    for split, count in zip(("train", "val", "test"), counts, strict=True):
        for index in range(count):
            portrait = index == count - 1
            shape = size[::-1] if portrait else size
            (rgb, grey), points = frames(seed, shape), centres(people(seed, shape)).tolist()
            (save_on_its_side if portrait else save)(root / split / f"{seed}_RGB.jpg", rgb)
            save(root / split / f"{seed}_T.jpg", np.dstack([grey, grey // 3, 255 - grey]))
            save(root / split / f"{seed}_GT.json", {"points": points, "count": len(points)})
            names.append(f"{seed}_GT.json")
            seed += 3
    save(root / "bright_list.json", names[::2])
    save(root / "dark_list.json", names[1::2])
    return root


def shanghaitech_rgbd(root, counts=(5, 2), size=SIZE):
    """People stand at 4 m before a wall at 12 m. The first three pixels are holes: -999, too far and NaN."""
    for split, count in zip(("train", "test"), counts, strict=True):
        folder = root / f"{split}_data"
        for seed in range(count):
            (rgb, grey), boxes = frames(seed, size), people(seed, size)
            depth = np.where(grey > 200, 4000, 12000).astype(np.float32)
            depth[0, :3] = -999, 25000, np.nan
            save(folder / f"{split}_img" / f"IMG_{seed:04}.png", rgb)
            save(folder / f"{split}_depth" / f"DEPTH_{seed:04}.mat", {"depth": depth})
            if split == "train":
                save(folder / "train_gt" / f"GT_{seed:04}.mat", {"point": centres(boxes)})
            else:
                tight = boxes.astype(np.min_scalar_type(boxes.max()))
                save(folder / "test_bbox_anno" / f"BBOX_{seed:04}.mat", {"bbox": tight})
        np.save(folder / f"{split}_img" / "IMG_0000.npy", np.zeros(3))
    return root


def bbgt_text(boxes, extra=""):
    rows = "".join(f"person {x} {y} {r - x} {b - y} 0 0 0 0 0 0 0\n" for x, y, r, b in boxes)
    return f"% bbGt version=3\n{rows}{extra}"


KAIST_TRAIN = [f"{video}/I{n:05}" for video in ("set00/V000", "set01/V002", "set03/V000") for n in (1, 3)]
KAIST_TEST = ["set06/V000/I00019", "set06/V000/I00039", "set09/V000/I00019"]


def kaist(root, size=SIZE, flat=False):
    """A frame's seed is its place in KAIST_TRAIN + KAIST_TEST. Its thermal boxes lie 2 pixels to the right.

    Every frame also has a group, `people`, that leaves the image. The original labels are empty.
    """
    group = f"people {size[1] - 8} 4 30 40 1 0 0 0 0 0 0\n"
    for seed, frame in enumerate(KAIST_TRAIN + KAIST_TEST):
        (video, name), joined, boxes = frame.rsplit("/", 1), frame.replace("/", "_"), people(seed, size)
        rgb, grey = frames(seed, size)
        for camera, image, shift in (("visible", rgb, 0), ("lwir", np.dstack([grey] * 3), 2)):
            nested = f"kaist-cvpr15/images/{video}/{camera}/{name}.jpg"
            save(root / (f"pairs/{joined}_{camera}.png" if flat else nested), image)
            if frame in KAIST_TRAIN:
                text = bbgt_text(boxes + np.array([shift, 0, shift, 0]), group)
                save(root / f"kaist-paired/annotations/{video}/{camera}/{name}.txt", text)
        release = "sanitized_annotations/" * 2 if frame in KAIST_TRAIN else "annotations_KAIST_test_set/"
        save(root / f"{release}{joined}.txt", bbgt_text(boxes, group))
        save(root / f"kaist-cvpr15/annotations/{frame}.txt", bbgt_text([]))
    save(root / "kaist-cvpr15/imageSets/test-all-20.txt", "\r\n".join(KAIST_TEST) + "\r\n")
    return root


def cvc_text(boxes):
    """The inverse of the published conversion, with double spaces and a blank line."""
    sides = [(x, y, right - x, bottom - y) for x, y, right, bottom in np.asarray(boxes, int).tolist()]
    rows = [
        f"{x + 1 + (w + 1) // 2}  {y + 1 + (h + 1) // 2} {w} {h} 1 0 0 0 0 1 0\r\n" for x, y, w, h in sides
    ]
    return "\r\n".join(rows)


def cvc14(root, size=SIZE):
    """For each lighting: four training pairs a minute apart, one empty pair, two test pairs and an orphan."""
    for lighting, hour, ending in (("Day", 15, "_"), ("Night", 23, "")):
        for part, count in (("Train", 4), ("NewTest", 2)):
            for side, camera in enumerate(("Visible", "FIR")):
                folder = root / "CVC-14" / lighting / camera / part
                for seed in range(count):
                    stem = f"2014_05_04_{hour}_{seed:02}_00_100000{ending}"
                    save(folder / "FramesPos" / f"{stem}.tif", frames(seed, size)[1])
                    boxes = people(seed, size)
                    save(folder / "Annotations" / f"{stem}.txt", cvc_text(boxes[: len(boxes) - side]))
                if part == "Train":
                    save(folder / "FramesNeg" / "000001.tif", frames(9, size, [])[1])
                save(folder / "FramesPos" / "Thumbs.db", "stray")
                save(folder / "Annotations" / "old" / "notes.txt", "stray")
        save(
            root / "CVC-14" / lighting / "FIR/NewTest/FramesPos/2014_05_04_00_00_00_000000.tif",
            frames(9, size)[1],
        )
    return root
