"""The network here is a stand-in that finds bright upright blobs in thermal, or else green ones in RGB."""

import dataclasses
import itertools
import types

import cv2
import numpy as np
import pytest

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.rig import Rig
from rgbt_jax.cameras.video import Video
from rgbt_jax.errors import InputError
from rgbt_jax.examples import BoxLabels, Example, Labels, Split
from rgbt_jax.inference.model import Model
from rgbt_jax.inference.splits import watch_split
from rgbt_jax.inference.watch import Watch
from rgbt_jax.predictions import Prediction
from rgbt_jax.tasks.counting.prediction import CountPredictor
from rgbt_jax.tasks.detection.prediction import BoxPredictor
from tests import streets, trees

RGB, AUX = streets.street()
RNG = np.random.default_rng(0)
BOX = [[100, 120, 112, 150]]
STREETS = [streets.street(seed) for seed in range(14)]


class Blobs:
    OUTPUTS = BoxPredictor.OUTPUTS

    def __init__(self, fusion="late", black_hot=False):
        self.network, self.black_hot, self.runs = types.SimpleNamespace(fusion=fusion), black_hot, 0

    def predict(self, params, examples, canvas):
        self.runs += 1
        rgb, aux = examples[0].rgb, examples[0].aux[..., 0]
        green = (rgb[..., 1] > 150) & (rgb[..., 0] < 60) & (rgb[..., 2] < 60)
        mask = ((aux < 128) if self.black_hot else (aux > 128)) if aux.any() else green
        boxes = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, :4].astype(float)
        boxes = boxes[(abs(boxes[:, 2:] - (12, 30)) <= 2).all(axis=1)]
        boxes[:, 2:] += boxes[:, :2]
        return [Prediction(len(boxes), boxes=boxes, scores=np.full(len(boxes), 0.9))]


def model(predictor=None, **cameras):
    known = {"optional": ("rgb", "aux"), "polarity": 1, "shift": (0.0, 0.0)}
    return Model(predictor or Blobs(), {}, Cameras(**known | cameras), None)


def split_of(pairs):
    examples = [Example.unlabelled(*Cameras().prepare(*pair)) for pair in pairs]
    return Split([each.labels for each in examples], lambda index: (examples[index].rgb, examples[index].aux))


def stamped(frame):
    return cv2.putText(frame, "12:00:07", (5, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))


FAULTS = [
    ("black", np.zeros_like),
    ("black", lambda frame: stamped(streets.noisy(0 * frame + 16, 1, RNG))),
    ("saturated", lambda frame: 0 * frame + 255),
    ("blank", lambda frame: streets.noisy((0 * frame.T + np.linspace(100, 120, len(frame))).T, 2, RNG)),
    ("noisy", lambda frame: RNG.integers(0, 256, frame.shape, np.uint8)),
    ("noisy", lambda frame: streets.noisy(frame, 60, RNG)),
]


@pytest.mark.parametrize(("word", "fail"), FAULTS)
def test_a_failed_camera_is_named_and_the_other_counts(word, fail):
    for name, pair in (("rgb", (fail(RGB), AUX)), ("aux", (RGB, fail(AUX)))):
        result = model().predict(*pair)
        assert (result.count, result.to_json()["warnings"]) == (1, [f"{name}_{word}"])
        assert model(optional=()).predict(*pair).count is None


def test_a_healthy_pair_has_no_warning_and_runs_the_network_once():
    healthy = model()
    assert healthy.predict(RGB, AUX).to_json() == {"count": 1, "boxes": BOX, "scores": [0.9]}
    assert healthy.predictor.runs == 1


def test_with_no_usable_camera_the_count_is_null_and_the_overlay_says_so():
    result = model().predict(0 * RGB, 0 * AUX)
    assert result.to_json() == {
        "count": None,
        "boxes": [],
        "scores": [],
        "warnings": ["rgb_black", "aux_black"],
    }
    assert np.asarray(result.plot())[:20, 150:200].any()


def test_a_capped_lens_is_found_in_16_bits_at_a_low_resolution_and_behind_a_rig():
    assert model().predict(RGB, RNG.normal(7000, 5, (60, 80)).astype(np.uint16)).warnings == ("aux_noisy",)
    rig = Rig.of(np.array([[0.6, 0, 60], [0, 0.6, 50], [0, 0, 1]]), streets.SIZE, streets.SIZE)
    assert model(rig=rig).predict(RGB, 0 * AUX + 110).warnings == ("aux_blank",)


def test_depth_fails_only_where_it_is_all_holes():
    holes = RNG.random(streets.SIZE) < 0.8
    frames = np.where(holes, 0, 3000), np.linspace(3000, 3100, AUX.size).reshape(AUX.shape), 0 * holes
    assert [model(scaling="depth", high=9e3).predict(RGB, frame).warnings for frame in frames] == [
        (),
        (),
        ("aux_blank",),
    ]


def test_an_empty_frame_is_no_fault_where_training_showed_nothing_but_people():
    def floor(boxes):
        rgb, aux = Cameras().prepare(*trees.frames(0, streets.SIZE, boxes))
        return Example(rgb, aux, Labels("", streets.SIZE, np.zeros((0, 2)), BoxLabels.of_people(boxes)))

    busy, empty = floor(BOX), floor([])
    bare = Cameras().accustomed_to(Split([busy.labels], lambda _: (busy.rgb, busy.aux))).bare
    assert [model(bare=known).predict(empty.rgb, empty.aux).count for known in (bare, ())] == [0, None]
    assert model(bare=bare).predict(empty.rgb, 0 * empty.aux).warnings == ("aux_black",)
    assert not Cameras().accustomed_to(split_of(STREETS[:4])).bare


def test_a_camera_that_the_network_does_not_read_cannot_fail():
    assert model(Blobs("aux")).predict(0 * RGB, AUX).warnings == ()


def test_a_counter_that_spreads_its_usual_crowd_over_the_frame_gives_no_count():
    def counter(density):
        answer = [Prediction(density.sum(), density)]
        return model(
            types.SimpleNamespace(**vars(Blobs()), OUTPUTS=CountPredictor.OUTPUTS, predict=lambda *_: answer)
        )

    thin, peaked = np.full((30, 40), 4 / 1200), np.zeros((30, 40))
    peaked[5, :8] = 0.5
    result = counter(thin).predict(rgb=RGB)
    assert (result.count, result.warnings, result.density.sum()) == (None, ("aux_missing",), 0)
    assert counter(peaked).predict(rgb=RGB).count == 4 == pytest.approx(counter(thin).predict(RGB, AUX).count)


def test_on_video_an_absent_camera_is_away_and_in_a_folder_it_is_refused():
    for optional, count in ((("rgb", "aux"), 1), ((), None)):
        watch = Watch(model(optional=optional))
        rows = [
            watch.predict(*pair, time) for time, pair in enumerate([(RGB, AUX), (RGB, None), (None, None)])
        ]
        assert [row.count for row in rows] == [1, count, None]
        assert [row.warnings for row in rows] == [(), ("aux_missing",), ("rgb_missing", "aux_missing")]
    assert "no count for 2 of 3 frames" in watch.findings()[-1]
    with pytest.raises(InputError, match="not trained to work without aux"):
        watch.predict(RGB, None)


@pytest.mark.parametrize("polarity", [1, None])
def test_black_hot_gives_the_answer_of_white_hot(polarity):
    result = model(polarity=polarity).predict(RGB, 255 - AUX)
    assert result.boxes.tolist() == BOX
    np.testing.assert_array_equal(result.aux[..., 0], AUX)


def test_a_model_trained_on_black_hot_reads_both():
    cameras = Cameras().accustomed_to(split_of([(rgb, 255 - aux) for rgb, aux in STREETS[:4]]))
    trained = dataclasses.replace(model(Blobs(black_hot=True)), cameras=Cameras.from_json(cameras.to_json()))
    assert [trained.predict(RGB, aux).count for aux in (255 - AUX, AUX)] == [1, 1]


def test_an_older_model_trained_on_black_hot_keeps_its_frames():
    older = model(Blobs(black_hot=True), polarity=None)
    for people in ((), [(100, 120)]):
        rgb, aux = streets.street(people=people)
        np.testing.assert_array_equal(older.predict(rgb, 255 - aux).aux[..., 0], 255 - aux)


def test_one_unnamed_thermal_camera_reads_a_palette():
    unnamed = Cameras(only="rgb", unnamed=True).accustomed_to(
        split_of([(aux, aux) for _, aux in STREETS[:4]])
    )
    frames = 255 - AUX, streets.colours(cv2.COLORMAP_JET)[AUX]
    for frame in frames:
        seen = dataclasses.replace(model(), cameras=unnamed).predict(aux=frame).rgb
        assert np.abs(seen[..., 0] - AUX.astype(int)).max() <= 3


def test_an_empty_scene_is_not_inverted_to_find_somebody():
    rgb, aux = streets.street(people=())
    aux = aux // 4 + 130
    aux[20:50, 20:32] = 100  # a cool post
    assert Blobs().predict({}, [Example.unlabelled(rgb, 255 - aux[..., None])], None)[0].count == 1
    assert model(polarity=0).predict(rgb, aux).count == 0


def test_a_folder_settles_the_polarity_that_one_frame_cannot_and_then_runs_the_network_once():
    pairs = [(rgb, 255 - aux) for rgb, aux in STREETS]
    unsure = model(polarity=0)
    assert unsure.predict(*pairs[0]).count == 0
    watch = Watch(unsure, pairs)
    watch.predict(*pairs[0])
    before = unsure.predictor.runs
    assert [watch.predict(*pair).count for pair in pairs[1:]] == [1] * 13
    assert unsure.predictor.runs == before + 13
    assert "14 of 14 frames" in watch.findings()[0]


def test_a_knocked_camera_is_moved_back_for_a_whole_folder_and_in_its_score():
    pairs = [(rgb, streets.moved(aux, 6, -4)) for rgb, aux in STREETS[:6]]
    watch = Watch(model(), [("absent.png", "absent.png"), *pairs])
    for pair in pairs:
        result = watch.predict(*pair)
        assert (result.boxes.tolist(), result.warnings) == (BOX, ("aux_shifted",))
    assert "6 px left and 4 px down" in watch.findings()[0]
    assert [found.boxes.tolist() for found in watch_split(model(), split_of(pairs))[0]] == [BOX] * 6


def test_frames_that_disagree_or_lie_as_in_training_are_not_moved():
    shifts = [(6, 0), (-6, 0), (0, 6), (0, -6), (6, 0), (0, 0)]
    jittery = [(rgb, streets.moved(aux, *shift)) for (rgb, aux), shift in zip(STREETS, shifts, strict=False)]
    apart = [(rgb, streets.moved(aux, 6, 0)) for rgb, aux in STREETS[:6]]
    learnt = Cameras().accustomed_to(split_of(apart)).shift
    assert learnt == pytest.approx((6 / 240, 0), abs=0.002)
    for pairs, trained in ((jittery, (0.0, 0.0)), (apart, learnt), (apart, None)):
        watch = Watch(model(shift=trained), pairs)
        assert not any(watch.predict(*pair).warnings for pair in pairs)


def test_a_knock_in_the_middle_of_a_stream_is_followed():
    watch = Watch(model())
    rows = [
        watch.predict(rgb, streets.moved(aux, 6 * (second >= 7), 0), second)
        for second, (rgb, aux) in enumerate(STREETS)
    ]
    assert not any(row.warnings for row in rows[:7])
    assert [row.boxes.tolist() for row in rows[-2:]] == [BOX] * 2


WALK = [streets.street(people=[(20 + 4 * step, 120)], moment=step) for step in range(40)]


def flagged(rgb_steps, aux_steps, rate=30):
    watch = Watch(model(shift=None))
    steps = enumerate(zip(rgb_steps, aux_steps, strict=True))
    rows = [watch.predict(WALK[a][0], WALK[b][1], rate and index / rate) for index, (a, b) in steps]
    assert all(row.count == 1 for row in rows)
    return {index: row.warnings for index, row in enumerate(rows) if row.warnings}


@pytest.mark.parametrize("rate", [30, None])
def test_every_repeat_of_a_freeze_is_flagged(rate):
    steps = [10 if 10 < step <= 25 else step for step in range(40)]
    assert flagged(range(40), steps, rate) == dict.fromkeys(range(11, 26), ("aux_frozen",))
    assert flagged(steps, range(40), rate) == dict.fromkeys(range(11, 26), ("rgb_frozen",))


def test_a_slow_camera_is_not_frozen_until_it_outlasts_its_rhythm():
    slow = [int(step * 9 / 30) * 3 for step in range(40)]
    assert not flagged(range(40), slow)
    assert list(flagged(range(40), np.minimum(slow, slow[20]))) == list(range(25, 40))


def test_a_still_scene_that_repeats_in_both_cameras_is_not_frozen():
    assert not flagged([0] * 20, [0] * 20)


def test_a_copy_of_a_pair_or_another_exposure_of_it_is_not_frozen():
    watch, (rgb, aux) = Watch(model()), STREETS[7]
    pairs = [*STREETS[:8], (rgb, aux), (rgb // 2, aux), (rgb // 2, 255 - aux)]
    assert not any(watch.predict(*pair).warnings for pair in pairs)


def test_one_camera_that_stops_in_the_middle_of_a_movement_gives_no_count():
    watch = Watch(model(only="aux"))
    counts = [watch.predict(None, WALK[min(step, 6)][1], step / 30).count for step in range(10)]
    assert counts == [1] * 7 + [None] * 3


def test_plain_calls_see_a_stale_frame_and_never_blame_a_true_pair():
    plain, (other_rgb, other_aux) = model(), STREETS[1]
    calls = [(RGB, AUX), (RGB, 255 - AUX), (RGB // 2, AUX), (other_rgb, AUX), (other_rgb, AUX), (RGB, AUX)]
    assert [plain.predict(*pair).warnings for pair in calls] == [(), (), (), *[("aux_frozen",)] * 2, ()]
    assert plain.predict(RGB, other_aux).warnings == ("rgb_frozen",)
    assert plain.predict(other_rgb, other_aux).warnings == ()


def test_a_doubtful_find_counts_only_with_the_second_camera():
    class Doubtful(BoxPredictor):
        def predict(self, params, examples, canvas):
            scores = np.array([0.6, 0.52])
            return [Prediction(int((scores >= self.threshold).sum()), boxes=np.array(2 * BOX), scores=scores)]

    doubtful = model(Doubtful(Blobs().network, threshold=0.5))
    assert [doubtful.predict(*pair).count for pair in ((RGB, AUX), (None, AUX), (RGB, None))] == [2, 2, 1]


def test_a_threshold_needs_a_model_that_has_one():
    detector = dataclasses.replace(model(), predictor=BoxPredictor(None))
    assert detector.with_threshold(0.7).predictor.threshold == 0.7
    with pytest.raises(InputError, match="above 0 and up to 1"):
        detector.with_threshold(70)
    with pytest.raises(InputError, match="no threshold"):
        dataclasses.replace(model(), predictor=CountPredictor(None)).with_threshold(0.5)


def test_real_frames_by_night_in_smoke_and_of_crowds_are_healthy(real_data):
    plain = model()
    for rgb in sorted((real_data / "msrs/train/rgb").glob("*N.jpg"))[::6]:
        assert not plain.predict(rgb, rgb.parents[1] / "thermal" / rgb.name).warnings
    for crowd in sorted((real_data / "ucf_cc_50").rglob("*.jpg"))[::3]:
        assert not plain.predict(crowd).warnings
    smoke = Video(real_data / "cameras/video_smoke/rgb.mp4")
    assert not any(
        plain.predict(frame.pixels).warnings for frame in itertools.islice(smoke.frames(print), 0, 200, 10)
    )
    smoke.close()
