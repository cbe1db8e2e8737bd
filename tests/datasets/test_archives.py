import shutil
import tarfile
import zipfile

import pytest

from rgbt_jax.datasets.archives import unpack
from rgbt_jax.datasets.dataset import open_dataset
from rgbt_jax.errors import InputError
from tests import trees


def zipped(path, name, content="x"):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, content)
    return path


@pytest.mark.parametrize("name", ["../out.txt", "a\\..\\..\\out.txt", "{}/out.txt"])
def test_a_zip_path_that_leaves_its_folder_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="leaves its folder"):
        unpack(zipped(tmp_path / "a.zip", name.format(tmp_path)), tmp_path / "data")
    assert not list(tmp_path.rglob("out.txt"))


@pytest.mark.parametrize(("name", "kind"), [("../out", tarfile.REGTYPE), ("link", tarfile.SYMTYPE)])
def test_a_tar_path_or_link_that_leaves_its_folder_is_refused(tmp_path, name, kind):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, str(tmp_path)
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(member)
    with pytest.raises(InputError, match="clean copy"):
        unpack(tmp_path / "a.tar", tmp_path / "data")


def test_a_replaced_archive_is_unpacked_again(tmp_path):
    for content in ("first", "second"):
        assert (unpack(zipped(tmp_path / "a.zip", "a", content), tmp_path) / "a").read_text() == content


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_unfinished_download_is_named(tmp_path, kind):
    archive = tmp_path / shutil.make_archive(
        tmp_path / "manual/half", kind, trees.rgbt_cc(tmp_path / "source")
    )
    archive.write_bytes(archive.read_bytes()[:20_000])
    with pytest.raises(InputError, match=r"half\.\S+ is not a whole"):
        open_dataset("rgbt_cc", str(archive.parent), data_dir=str(tmp_path / "built"))


def test_an_archive_beside_its_own_unpacked_files_is_left_packed(tmp_path):
    root = trees.rgbt_cc(tmp_path / "manual/unpacked")
    shutil.make_archive(tmp_path / "manual/download", "zip", root)
    assert len(open_dataset("auto", str(root.parent), data_dir=str(tmp_path / "built")).splits["val"]) == 2
    assert not (tmp_path / "built").exists()
