import json

import pytest
from hypothesis import HealthCheck, given, settings

from rgbt_jax.cli.main import main
from tests.damage import EDITS, damaged

FILES = {
    "labels/set06_V000_I00019.txt": "% bbGt version=3\nperson 10 20 30 70 0 0 0 0 0 0 0\n",
    "labels.json": json.dumps(
        {
            "images": [{"id": 0, "im_name": "set06/V000/I00019", "height": 512, "width": 640}],
            "annotations": [
                {"image_id": 0, "category_id": 1, "bbox": [10, 20, 30, 70], "occlusion": 0, "ignore": 0}
            ],
            "categories": [{"id": 1, "name": "person"}],
        }
    ),
    "results.txt": "1,10,20,30,70,0.9\n1,100,20,30,70,0.5\n",
    "results.json": json.dumps([{"image_id": 0, "category_id": 1, "bbox": [10, 20, 30, 70], "score": 0.9}]),
}


def score(folder, name, content):
    (folder / "labels").mkdir(exist_ok=True)
    for other, text in (FILES | {name: content}).items():
        (folder / other).write_text(text)
    labels, results = ("labels.json", "results.json") if name.endswith(".json") else ("labels", "results.txt")
    return main(["score", str(folder / labels), str(folder / results), "--protocol=kaist", "--json"])


@pytest.mark.parametrize("name", FILES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(edits=EDITS)
def test_a_damaged_file_gives_a_miss_rate_or_a_message_that_names_it(tmp_path, capsys, name, edits):
    status = score(tmp_path, name, damaged(FILES[name], edits))
    printed = capsys.readouterr()
    if status:
        assert str(tmp_path) in printed.err
    else:
        assert 0 <= (json.loads(printed.out)["miss_rate"]["all"] or 0) <= 100


def test_a_label_file_past_the_limit_is_refused(tmp_path, capsys):
    assert score(tmp_path, "labels/set06_V000_I00019.txt", "%" * (2**24 + 1)) == 1
    assert "past the limit of 16 MB" in capsys.readouterr().err
