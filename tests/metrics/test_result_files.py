import numpy as np
import pytest

from rgbt_jax.errors import InputError
from rgbt_jax.metrics.result_files import read_results, write_results
from rgbt_jax.predictions import Prediction


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.txt", "2,1.5,2.0,10.0,20.0,0.25\n"),
        ("r.json", '[{"image_id": 1, "category_id": 1, "bbox": [1.5, 2.0, 10.0, 20.0], "score": 0.25}]'),
    ],
)
def test_text_counts_frames_from_one_and_json_from_zero(tmp_path, name, content):
    nothing = Prediction(0, boxes=np.zeros((0, 4)), scores=np.zeros(0))
    write_results(
        tmp_path / name,
        [nothing, Prediction(0, boxes=np.array([[1.5, 2, 11.5, 22]]), scores=np.array([0.25]))],
    )
    assert (tmp_path / name).read_text() == content
    assert [frame.boxes.tolist() for frame in read_results(tmp_path / name, 2)] == [[], [[1.5, 2, 11.5, 22]]]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff1,1,2,3,4,-0.5\r\n\r\n",
        "frame,x,y,w,h,score\n1, 1, 2, 3, 4, -0.5,\n,,,,,\n",
        "# my detector\n1.0e+00 1  2 3 4 -5e-1",
        '"1";"1";"2";"3";"4";"-0.5"',
        "1\t1\t2\t3\t4\t-0.5",
    ],
)
def test_rows_as_people_save_them_read_alike(tmp_path, content):
    (tmp_path / "r.txt").write_bytes(content.encode())
    (frame,) = read_results(tmp_path / "r.txt", 1)
    assert (frame.boxes.tolist(), frame.scores.tolist()) == ([[1, 2, 4, 6]], [-0.5])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.txt", "0,1,2,3,4,0.5", "line 1: frame 0 is not among"),
        ("r.txt", "1,1,2,3,4,0.5\n3,1,2,3,4,0.5", "line 2: frame 3 is not among"),
        ("r.txt", "1.5,1,2,3,4,0.5", "frame 1.5 is not among"),
        ("r.txt", "1 1 2 3 4,5", "six finite numbers"),
        ("r.txt", "#N/A,1,2,3,4,0.5", "six finite numbers"),
        ("r.txt", "1,1,2,3,4,nan", "six finite numbers"),
        ("r.txt", "1,1,2,-3,4,0.5", "negative"),
        ("r.json", '[{"image_id": 2, "bbox": [1, 2, 3, 4], "score": 1}]', "entry 1: frame 2 is not among"),
        ("r.json", '[{"image_id": 0, "bbox": [1, 2, 3, 4]}]', "'score' is missing"),
        ("r.json", '[{"category_id": 1}, {"category_id": 2}]', "mixes the categories"),
        ("r.json", "{}", "no list"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_results(tmp_path / name, 2)
