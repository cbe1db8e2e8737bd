import dataclasses
import json
import types
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

import rgbt_jax
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.rig import Rig
from rgbt_jax.cli.main import main
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.datasets.model_labelled import ModelLabels, count_model_labelled, with_corrections_repeated
from rgbt_jax.labelling.picking import sketch, varied
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.detection.scoring import BoxScoring
from rgbt_jax.video.model import StreamingModel
from tests import runs, trees, videos

UNSURE_BOX = [100, 2, 120, 5]


@dataclasses.dataclass(frozen=True)
class Blobs:
    """Sure of each bright patch, unsure of one fixed box, and all but deaf to another."""

    seen: list
    threshold: float = 0.6
    stop_after: int = 10**6
    network = types.SimpleNamespace(fusion="late")
    OUTPUTS = ("boxes", "all_boxes", "all_scores")
    replace = dataclasses.replace

    def predict(self, params, examples, canvas=None):
        (example,) = examples
        if len(self.seen) >= self.stop_after:
            raise KeyboardInterrupt
        self.seen.append(example)
        bright = (example.aux if example.aux.any() else example.rgb)[..., 0] > 200
        stats = cv2.connectedComponentsWithStats(bright.astype(np.uint8))[2][1:]
        boxes = [[x, y, x + w, y + h] for x, y, w, h, _ in sorted(stats.tolist())]
        scores = np.array([0.9] * len(boxes) + [0.3, 0.05])
        boxes = np.array([*boxes, UNSURE_BOX, [0, 0, 4, 4]], np.float32)
        return [Prediction(int((scores >= self.threshold).sum()), boxes=boxes, scores=scores)]


@pytest.fixture
def label(monkeypatch, tmp_path):
    """Runs the command on tmp_path/in, and returns its status and the frames that the model saw."""

    def run(*words, cameras=("rgb", "aux"), **teacher):
        predictor = Blobs([], **teacher)
        model = StreamingModel(predictor, {}, Cameras(optional=("rgb", "aux"), polarity=1), BoxScoring())
        monkeypatch.setattr(rgbt_jax, "load", lambda *_: model)
        paths = [f"--{camera}={tmp_path / 'in' / camera}" for camera in cameras]
        return main(["label", *paths, f"--out={tmp_path / 'out'}", *words]), predictor.seen

    return run


def scene(seed):
    """With a texture that both cameras share, so that neither looks broken."""
    rgb, grey = trees.frames(seed)
    texture = cv2.resize(np.random.default_rng(seed).integers(20, 110, (12, 16), np.uint8), trees.SIZE[::-1])
    dark = grey < 150
    rgb[dark], grey[dark] = texture[dark, None] + np.uint8([0, 15, 30]), texture[dark]
    return rgb, grey


def write_frames(root, seeds):
    for seed in seeds:
        for camera, frame in zip(("rgb", "aux"), scene(seed), strict=True):
            trees.save(root / "in" / camera / f"f{seed}.png", frame)


def labels_in(root, **options):
    splits = open_dataset("auto", str(root / "out"), **options).splits
    return {labels.id: labels for split in splits.values() for labels in split.labels}


def people(labels):
    return labels.boxes.xyxy[~labels.boxes.ignore].round(1).tolist()


@pytest.mark.parametrize("cameras", [("rgb", "aux"), ("rgb",), ("aux",)])
def test_the_folder_is_a_dataset_of_model_labels_with_ignore_regions(label, tmp_path, capsys, cameras):
    write_frames(tmp_path, range(8))
    assert label(cameras=cameras)[0] == 0
    assert "8 frames are model-labelled" in capsys.readouterr().out
    dataset = open_dataset("auto", str(tmp_path / "out"))
    assert set(dataset.splits) == {"train", "val"} and dataset.cameras.only == (
        "" if cameras[1:] else cameras[0]
    )
    for seed in range(8):
        labels = labels_in(tmp_path)[f"f{seed}"]
        assert people(labels) == trees.people(seed).tolist() and isinstance(labels, ModelLabels)
        assert labels.boxes.xyxy[labels.boxes.ignore].tolist() == [UNSURE_BOX]
    assert main(["check", str(tmp_path / "out"), f"--sheet={tmp_path / 'sheet.jpg'}"]) == 0
    said = capsys.readouterr().out
    assert "8 model-labelled" in said and "No problems" in said


def test_it_resumes_after_a_kill_in_the_middle_of_a_line(label, tmp_path):
    write_frames(tmp_path, range(5))
    assert label(stop_after=3)[0] == 130
    journal = tmp_path / "out/model_labels/frames.jsonl"
    journal.write_bytes(journal.read_bytes()[:-9])
    status, seen = label()
    assert (status, len(seen), len(labels_in(tmp_path))) == (0, 3, 5)
    assert label() == (0, [])


def test_a_cvat_export_wins_where_it_differs_and_outlives_another_model(label, tmp_path):
    write_frames(tmp_path, range(4))
    label()
    exported = tmp_path / "out/model_labels/cvat.xml"
    tree = ElementTree.parse(exported)
    assert all((exported.with_name("views") / image.get("name")).exists() for image in tree.iter("image"))
    tree.find("image[@name='f0.jpg']/box[@label='unsure']").set("label", "person")
    tree.write(exported)  # over the model's own file
    edited = exported.read_bytes()
    for _ in range(2):
        labels = labels_in(tmp_path)
        assert people(labels["f0"]) == [*trees.people(0).tolist(), UNSURE_BOX]
        assert people(labels["f1"]) == trees.people(1).tolist() and labels["f1"].boxes.ignore.sum() == 1
        assert [name for name, each in labels.items() if not isinstance(each, ModelLabels)] == ["f0"]
        assert label(threshold=0.95)[0] == 0
    assert [path.read_bytes() for path in (tmp_path / "out/corrections").iterdir()] == [edited]
    assert "f0" not in (tmp_path / "out/model_labels/review.csv").read_text()


def test_label_studio_gives_back_only_the_submitted_tasks(label, tmp_path):
    write_frames(tmp_path, range(4))
    label()
    tasks = json.loads((tmp_path / "out/model_labels/label_studio.json").read_text())
    for task in tasks:
        submitted = task["data"]["image"].endswith("?d=views/f2.jpg")
        task["annotations"] = [{"result": task["predictions"][0]["result"][1:]}] * submitted
    trees.save(tmp_path / "out/corrections/project-1.json", tasks)
    labels = labels_in(tmp_path)
    assert people(labels["f2"]) == trees.people(2)[1:].tolist() and labels["f2"].boxes.ignore.sum() == 1
    assert count_model_labelled(labels.values()) == 3


@pytest.mark.parametrize(("corrected", "by_person_in_val"), [(4, False), (60, True)])
def test_a_persons_labels_validate_only_when_they_are_many(label, tmp_path, corrected, by_person_in_val):
    write_frames(tmp_path, range(70))
    label()
    # This file would make every frame without a label file empty.
    trees.save(tmp_path / "out/data.yaml", "names: [person]\n")
    for seed in range(corrected):
        trees.save(tmp_path / f"out/labels/f{seed}.txt", trees.yolo_text(trees.people(seed)))
    train, val = open_dataset("auto", str(tmp_path / "out")).splits.values()
    assert count_model_labelled(val.labels) == (0 if by_person_in_val else len(val))
    assert count_model_labelled((train + val).labels) == 70 - corrected
    assert len(with_corrections_repeated(train)) - len(train) == (0 if by_person_in_val else 3 * corrected)


def test_a_video_gives_its_varied_frames_with_their_raw_values(label, tmp_path):
    """Scene 2 shows for a single frame, so that its neighbour does not agree."""
    seeds = [0] * 9 + [1] * 7 + [2] + [0] * 5
    rng = np.random.default_rng(0)
    rgb, grey = (np.array(frames) for frames in zip(*map(scene, seeds), strict=True))
    raw = 7000 + 3 * grey.astype(np.uint16) + rng.integers(0, 3, grey.shape, np.uint16)
    times = np.arange(len(seeds)) / 10
    paths = [
        f"--{camera}={videos.write(tmp_path / f'{camera}.mkv', frames, times, rate=10)}"
        for camera, frames in (("rgb", rgb + rng.integers(0, 3, rgb.shape, np.uint8)), ("aux", raw))
    ]
    assert label(*paths, "--frames=3", cameras=())[0] == 0
    labels = {int(name[-6:]): each for name, each in labels_in(tmp_path).items()}
    assert sorted(seeds[index] for index in labels) == [0, 1, 2]
    assert len(people(labels[16])) < 3 and len(labels[16].boxes.xyxy) == 4
    (stored,) = (tmp_path / "out/thermal").glob("*_000016.tiff")
    np.testing.assert_array_equal(cv2.imread(str(stored), cv2.IMREAD_UNCHANGED), raw[16])


def test_a_person_is_more_of_a_change_than_the_light():
    empty = cv2.resize(np.random.default_rng(0).uniform(40, 90, (12, 16)), (128, 96))
    walked = empty.copy()
    walked[40:60, 60:66] = 200
    assert varied([sketch([frame]) for frame in (empty, 2 * empty + 30, walked, empty)], 2) == [0, 2]
    assert varied([sketch([empty])] * 3, 2) == [0]


def test_the_dataset_keeps_its_rig(label, tmp_path):
    write_frames(tmp_path, range(3))
    shift = np.array([[1.0, 0, 3], [0, 1, 0], [0, 0, 1]])
    trees.save(tmp_path / "rig.json", Rig.of(shift, trees.SIZE, trees.SIZE).to_json())
    assert label(f"--rig={tmp_path / 'rig.json'}")[0] == 0
    example = open_dataset("auto", str(tmp_path / "out"), hold_out=False).splits["all"][0]
    ((left, top, right, bottom),) = np.add(trees.people(0), (3, 0, 3, 0))
    assert people(example.labels) == [[left, top, right, bottom]]
    assert (example.aux[top:bottom, left:right] == 230).all()


def test_bad_input_costs_only_its_own_frame(label, tmp_path, capsys):
    write_frames(tmp_path, range(3))
    (tmp_path / "in/rgb/f1.png").write_bytes(b"not a picture")
    other = trees.save(tmp_path / "out/rgb/f2.png", scene(9)[0]).read_bytes()
    assert label()[0] == 1
    said = capsys.readouterr().err
    assert "f1.png is not" in said and "is another image" in said
    assert (tmp_path / "out/rgb/f2.png").read_bytes() == other
    assert list(labels_in(tmp_path)) == ["f0"]
    assert label(f"--out={tmp_path / 'in/rgb/out'}")[0] == 1 and not (tmp_path / "in/rgb/out").exists()


def test_scores_against_a_models_labels_are_called_agreement(
    label, tiny_detector, tmp_path, monkeypatch, capsys
):
    write_frames(tmp_path, range(2))
    label()
    monkeypatch.undo()
    capsys.readouterr()
    assert (
        main(["evaluate", str(tiny_detector), f"--config={runs.TINY}:detect", f"--data={tmp_path / 'out'}"])
        == 0
    )
    assert "all, agreement with the teacher: 2 frames" in capsys.readouterr().out
