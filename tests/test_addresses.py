import contextlib
from pathlib import Path

import pytest

from rgbt_jax.addresses import is_live, shown, without_secrets
from rgbt_jax.cli.main import main


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("rtsp://admin:s3cret@camera:554/main", "rtsp://camera:554"),
        ("rtsp://admin:s3cret@s3cret@[::1]/main", "rtsp://[::1]"),
        ("HTTP://camera/video?token=s3cret", "HTTP://camera"),
        ("rtsp://camera/user=admin&password=s3cret", "rtsp://camera"),
        ("rtsp://admin:123/s3cret@camera/main", "rtsp://***"),
        ("http://camera/video?token=a@s3cret", "http://***"),
        ("rtsp://admin:s3cret", "rtsp://***"),
        ("rtsp:/admin:s3cret@camera", "***"),
        ("admin:s3cret@camera/main", "***"),
        ("videos/12:30.mp4", "videos/12:30.mp4"),
    ],
)
def test_only_the_host_is_shown(address, expected):
    assert shown(address) == expected
    assert "s3cret" not in without_secrets(f"{address} {address!r} {Path(address)}", [f"--rbg={address}"])


def test_a_folder_named_by_a_number_is_not_a_device(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("1").mkdir()
    assert [is_live(source) for source in ("0", "1", "/dev/video2", "a.mp4")] == [True, False, True, False]


@pytest.mark.parametrize(
    "words",
    [
        "predict m --out=o --rbg=URL",
        "predict URL --out=o --rgb=/dev/video99",
        "URL",
        "label --rgb=URL --out=o",
    ],
)
def test_a_mistyped_command_shows_no_password(words, capsys):
    with contextlib.suppress(SystemExit):
        main(words.replace("URL", "rtsp://admin:s3cret@127.0.0.1:9/a").split())
    said = capsys.readouterr().err
    assert said and "s3cret" not in said
