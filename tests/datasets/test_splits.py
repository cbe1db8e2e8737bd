"""Split lists, the automatic validation split, and cross-validation."""

from pathlib import Path

import numpy as np
import pytest

from rgbt_jax.cameras.images import Header
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.datasets.folds import take_fold
from rgbt_jax.datasets.holdout import hold_out_validation
from rgbt_jax.datasets.survey import Entry, Survey
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Labels
from tests import trees


def ids(root, **options):
    splits = open_dataset("folder", str(root), **options).splits
    return {
        name: [int(item.id.removeprefix("frame")) for item in split.labels] for name, split in splits.items()
    }


def survey_of(counts, recording=lambda i: "", name="{}.png".format):
    """Frames that are numbered from 0, with these counts of people."""
    survey, header = Survey("folder", Path()), Header("PNG", (8, 8), 8)
    for i, count in enumerate(counts):
        labels, path = Labels(str(i), (8, 8), np.zeros((count, 2))), Path(name(i))
        survey.add("train", Entry(path, path, header, header, labels, recording=recording(i)))
    return survey


def numbers(survey, split):
    return [int(entry.labels.id) for entry in survey.splits[split]]


def test_lists_of_names_give_the_splits(tmp_path, caplog):
    trees.own_folder(tmp_path, 5)
    lists = {"train": "frame3\r\nframe0\r\n", "val": "C:\\set\\frame1.jpg\ngone\n", "test": "frame2 1 0\n"}
    lists |= {"trainval": "frame0\nframe1\nframe3\n", "person_train": "frame4 -1\n"}
    for name, text in lists.items():
        trees.save(tmp_path / f"ImageSets/Main/{name}.txt", text)
    trees.save(tmp_path / "ImageSets/Segmentation/val.txt", "frame0\n")
    assert ids(tmp_path) == {"train": [0, 3], "val": [1], "test": [2]}
    assert "not there: gone" in caplog.text and "frame4.png is in no split's list" in caplog.text
    trees.save(tmp_path / "ImageSets/Main/val.txt", "frame0\n")
    with pytest.raises(InputError, match="frame0 is in both"):
        ids(tmp_path)


def test_a_list_of_everything_as_train_changes_nothing(tmp_path):
    trees.save(trees.own_folder(tmp_path, 2) / "train.txt", "data/obj_train_data/frame0.png\n")
    assert ids(tmp_path, hold_out=False) == {"all": [0, 1]}


def test_labels_exported_as_train_reach_images_that_were_split_later(tmp_path):
    trees.own_folder(tmp_path / "val", 1, labelled=False)
    trees.save(tmp_path / "obj_train_data/frame0.txt", "0 .5 .5 .1 .1\n")
    assert ids(tmp_path) == {"val": [0]}


@pytest.mark.parametrize(
    "counts",
    [
        [9] * 80 + [0] * 20,
        [0] * 70 + [3] * 30,
        list(range(200)),
        [50] * 90 + [1] * 10,
        [0] * 4000 + [2] * 1000,
    ],
)
@pytest.mark.parametrize("recording", [lambda i: "", lambda i: str(i // 10)])
def test_validation_has_its_share_of_the_people_in_a_few_stretches(counts, recording):
    survey = survey_of(counts, recording)
    hold_out_validation(survey, 0.15, balanced=True)
    val = numbers(survey, "val")
    assert sorted(val + numbers(survey, "train")) == list(range(len(counts)))
    assert len(val) / len(counts) == pytest.approx(0.15, abs=0.06)
    assert np.mean(np.take(counts, val)) == pytest.approx(np.mean(counts), rel=0.2)
    assert np.mean(np.diff(val) == 1) > 0.5


@pytest.mark.parametrize(
    ("counts", "train_people", "val_people"), [([1, 0], 1, 0), ([0, 1], 1, 0), ([2, 1, 0, 0], 2, 1)]
)
def test_few_people_go_to_training_first_and_then_to_validation(counts, train_people, val_people):
    survey = survey_of(counts)
    hold_out_validation(survey, 0.15, balanced=True)
    found = [sum(counts[i] for i in numbers(survey, split)) for split in ("train", "val")]
    assert found == [train_people, val_people] and survey.splits["val"]


def test_the_first_rule_is_still_there_for_runs_that_began_with_it(tmp_path):
    trees.own_folder(tmp_path, 10, size=(32, 64))
    for number in (8, 9):
        trees.save(tmp_path / f"labels/frame{number}.txt", "")
    assert ids(tmp_path, holdout="last")["val"] == [8, 9] != ids(tmp_path)["val"]


def test_augmented_copies_of_one_photograph_stay_on_one_side():
    def copies():
        return survey_of([1] * 30, name=lambda i: f"{i // 3}_jpg.rf.{i:032x}.jpg")

    held, folded = copies(), copies()
    hold_out_validation(held, 0.15, balanced=True)
    take_fold(folded, 4, 1)
    for survey, split in ((held, "val"), (folded, "test")):
        assert not {i // 3 for i in numbers(survey, split)} & {i // 3 for i in numbers(survey, "train")}


def folds_of(counts, folds, **options):
    surveys = [survey_of(counts, **options) for _ in range(folds)]
    for fold, survey in enumerate(surveys):
        take_fold(survey, folds, fold)
    tests = [numbers(survey, "test") for survey in surveys]
    assert sorted(i for test in tests for i in test) == list(range(len(counts)))
    return tests


def test_folds_are_stretches_or_whole_recordings_and_all_hold_people():
    assert folds_of([1] * 7, 3) == [[0, 1, 2], [3, 4], [5, 6]]
    assert folds_of([1] * 7, 2, recording=lambda i: "aaabbbc"[i]) == [[0, 1, 2, 6], [3, 4, 5]]
    assert folds_of([1, 1, 0, 0], 2) == [[0, 2], [1, 3]]


def test_a_fold_is_tested_and_validation_comes_from_the_rest(tmp_path):
    trees.own_folder(tmp_path / "train", 8, size=(32, 64))
    trees.own_folder(tmp_path / "test", 1)
    splits = ids(tmp_path, folds=4, fold=3)
    assert (
        splits["test"] == [6, 7] and splits["val"] and sorted(splits["train"] + splits["val"]) == [*range(6)]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "2 or more"),
        ({"folds": 2, "fold": 2}, "count from 0"),
        ({"folds": 3}, "too few"),
        ({"holdout": "first"}, "balanced, last"),
    ],
)
def test_impossible_settings_are_named(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        ids(trees.own_folder(tmp_path, 2), **options)
