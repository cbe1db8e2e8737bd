import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow_datasets as tfds

from rgbt_jax.datasets.benchmarks import builders, records
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.datasets.sources import BENCHMARKS
from rgbt_jax.errors import InputError
from tests import trees


@pytest.fixture
def build(tmp_path):
    return lambda root, name="rgbt_cc": open_dataset(name, str(root), data_dir=str(tmp_path / "built"))


def build_time(tmp_path):
    return (tmp_path / "built/rgbt_cc/1.0.0/dataset_info.json").stat().st_mtime_ns


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_build_from_an_archive_equals_the_folder_read_in_place(tmp_path, build, name, monkeypatch, capsys):
    monkeypatch.setattr(builders, "_PAIRS_IN_A_SHARD", 3)
    root = getattr(trees, name)(tmp_path / "source")
    archive = shutil.make_archive(tmp_path / "manual/any name", "gztar" if name == "kaist" else "zip", root)
    built, in_place = build(archive if name == "cvc14" else tmp_path / "manual", name), build(root, "auto")
    assert (built.name, list(built.splits), built.partial) == (name, ["train", "val", "test"], True)
    assert (built.fingerprint, built.cameras) == (in_place.fingerprint, in_place.cameras)
    for split, examples in built.splits.items():
        assert len(examples) == len(in_place.splits[split])
        for index in range(len(examples)):
            stored, raw = examples[index], in_place.splits[split][index]
            np.testing.assert_array_equal(stored.rgb, raw.rgb, strict=True)
            np.testing.assert_array_equal(stored.aux, raw.aux, strict=True)
            assert repr(stored.labels) == repr(raw.labels)
            x, y = stored.labels.points.astype(int).T
            assert (stored.rgb[y, x, 0] > 180).all()
    assert not capsys.readouterr().out


def test_tfds_itself_reads_upright_images_and_pixel_labels(tmp_path, build):
    build(trees.rgbt_cc(tmp_path / "crowds"))
    build(trees.kaist(tmp_path / "street"), "kaist")
    portrait = tfds.builder_from_directory(tmp_path / "built/rgbt_cc/1.0.0").as_data_source("train")[3]
    assert portrait["rgb"].shape == portrait["aux"].shape == (128, 96, 3)
    np.testing.assert_array_equal(portrait["points"], trees.centres(trees.people(1009, (128, 96))))
    frame = tfds.builder_from_directory(tmp_path / "built/kaist/1.0.0").as_data_source("test")[0]
    np.testing.assert_array_equal(frame["boxes"][~frame["ignore"]], trees.people(6))


def test_a_changed_source_is_built_again_and_a_moved_one_is_not(tmp_path, build):
    first = build(trees.rgbt_cc(tmp_path / "a"))
    started = build_time(tmp_path)
    root = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    assert build(root).fingerprint == first.fingerprint and build_time(tmp_path) == started
    trees.save(root / "train/1000_GT.json", {"points": [[1, 2]]})
    assert build(root).splits["train"].labels[0].points.tolist() == [[1, 2]]
    trees.save(root / "train/1000_RGB.jpg", np.zeros((*trees.SIZE, 3), np.uint8))
    assert not build("").splits["train"][0].rgb.any()  # The last source is remembered.
    for path in root.glob("train/1000_*"):
        path.unlink()
    assert len(build(root).splits["train"]) == 3
    shutil.rmtree(root)
    assert build("").splits["train"][0].labels.id == "1003"


def test_a_damaged_build_is_made_again(tmp_path, build):
    root = trees.rgbt_cc(tmp_path / "source")
    build(root)
    next((tmp_path / "built").rglob("*-val.array_record*")).write_bytes(b"")
    assert build(root).splits["val"][0].rgb.shape == (96, 128, 3)


def test_a_killed_build_is_not_served_and_needs_no_tensorflow(tmp_path, build):
    root = trees.rgbt_cc(tmp_path / "source")
    script = f"""
import os, sys
from rgbt_jax.datasets.benchmarks import builders
from rgbt_jax.datasets.benchmarks import records
example, die = records.example, lambda: os._exit(7 + ("tensorflow" in sys.modules))
records.example = lambda entry: die() if entry.labels.id == "1018" else example(entry)
builders.prepared("rgbt_cc", {str(root)!r}, {str(tmp_path / "built")!r})
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 7
    with pytest.raises(InputError, match="is not in"):
        build("")
    assert len(build(root).splits["test"]) == 2
    assert [path.name for path in (tmp_path / "built/rgbt_cc").iterdir() if path.is_dir()] == [
        records.VERSION
    ]


def test_a_truncated_image_stops_the_build_by_name(tmp_path, build):
    path = trees.rgbt_cc(tmp_path / "source") / "val/1012_T.jpg"
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match=r"1012_T\.jpg is truncated"):
        build(tmp_path / "source")


@pytest.mark.parametrize("name", BENCHMARKS)
def test_with_no_data_it_says_what_to_download_and_where_to_put_it(build, name):
    with pytest.raises(InputError, match=r"Download .*http.*built/downloads/manual.*data\.root"):
        build("", name)


def test_the_manual_folder_may_hold_several_benchmarks(tmp_path, build):
    trees.rgbt_cc(tmp_path / "built/downloads/manual/crowds")
    trees.cvc14(tmp_path / "built/downloads/manual")
    assert [len(build("", name).splits["test"]) for name in ("rgbt_cc", "cvc14")] == [2, 4]
