import hashlib
import os
import socket
import subprocess
import sys

import pytest

from rgbt_jax.errors import InputError
from rgbt_jax.models.downloads import published_weights

# The library reads its settings once, so each case has a process of its own.
FETCH = """
from rgbt_jax.errors import InputError
from rgbt_jax.models.downloads import published_weights
try:
    published_weights("some/model")
except InputError as error:
    print(error)
"""


@pytest.mark.parametrize(
    "setting",
    ["HF_HUB_OFFLINE=1", "HTTP_PROXY=http://me:s3cret@CLOSED", "ALL_PROXY=socks5://me:s3cret@CLOSED"],
)
def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(setting, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{unused.getsockname()[1]}"
        name, value = setting.replace("CLOSED", closed).split("=")
        kept = {key: text for key, text in os.environ.items() if not key.lower().endswith("_proxy")}
        own = {"HF_ENDPOINT": f"http://{closed}", "HF_HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
        own |= {"HF_HUB_CACHE": str(tmp_path), name: value}
        done = subprocess.run([sys.executable, "-c", FETCH], env=kept | own, capture_output=True, text=True)
    assert f"http://{closed}/some/model/resolve/main/model.safetensors" in done.stdout, done.stderr
    assert str(tmp_path / "rgbt-jax/weights/some/model/model.safetensors") in done.stdout
    assert "s3cret" not in done.stdout + done.stderr


def test_a_file_put_there_by_hand_is_checked_and_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = tmp_path / "rgbt-jax/weights/some/model/model.safetensors"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"whole")
    assert published_weights("some/model", sha256=hashlib.sha256(b"whole").hexdigest()) == path
    with pytest.raises(InputError, match="incomplete"):
        published_weights("some/model", sha256=hashlib.sha256(b"whole file").hexdigest())
