from rgbt_jax.cli.main import main
from tests import trees


def test_a_build_reports_its_place_and_how_it_differs_from_the_official_one(tmp_path, capsys):
    root = trees.rgbt_cc(tmp_path / "source")
    (root / "train/1003_T.jpg").unlink()
    assert main(["build", "rgbt_cc", f"--manual_dir={root}", f"--data_dir={tmp_path}"]) == 0
    out, err = capsys.readouterr()
    assert f"(a partial copy) is ready in {tmp_path}/rgbt_cc/1.0.0. Pairs: train 3, val 2, test 2." in out
    assert err.index("train has 3 of 1030") < err.index("1003_T.jpg") < err.index("Building")


def test_the_wrong_folder_says_what_to_download(tmp_path, capsys):
    assert main(["build", "kaist", f"--manual_dir={tmp_path / 'none'}", f"--data_dir={tmp_path}"]) == 1
    assert "kaist-cvpr15" in capsys.readouterr().err
