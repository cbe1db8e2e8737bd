"""Unpacks zip and tar archives into the data directory, never beside the user's files."""

import contextlib
import hashlib
import itertools
import logging
import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import filelock

from rgbt_jax.errors import InputError

ARCHIVE_SUFFIXES = frozenset({".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"})
# A compressed tar has no index, and reading all its names means unpacking all of it.
_PEEKED_MEMBERS = 500


def stamp(paths: Iterable[Path]) -> str:
    """Changes when any of the files is written or replaced, without reading them."""
    digest = hashlib.sha256()
    for path in paths:
        status = path.stat()
        digest.update(ascii((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return digest.hexdigest()[:16]


def peek(archive: Path) -> list[str]:
    """The names in a zip, or the first ones in a tar."""
    with _opened(archive) as opened:
        if isinstance(opened, zipfile.ZipFile):
            return [name.replace("\\", "/") for name in opened.namelist()]
        return [member.name for member in itertools.islice(opened, _PEEKED_MEMBERS)]


def unpack(archive: Path, data_dir: Path) -> Path:
    """The folder with the archive's files. It appears only once it is whole, and is kept for next time."""
    archive = archive.resolve()
    home = data_dir / "downloads" / "extracted" / f"{archive.name}-{zlib.crc32(os.fsencode(archive)):08x}"
    folder = home / stamp([archive])
    home.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{home}.lock"):
        if not folder.exists():
            logging.getLogger(__name__).info("Unpacking %s into %s", archive, home)
            shutil.rmtree(home, ignore_errors=True)
            (home / "incomplete").mkdir(parents=True)
            try:
                _extract(archive, home / "incomplete")
            except BaseException:
                shutil.rmtree(home, ignore_errors=True)
                raise
            (home / "incomplete").rename(folder)
    return folder


def _extract(archive: Path, folder: Path) -> None:
    def admit(name: str, size: int) -> None:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"{archive} holds a path that leaves its folder, {name}. Get a clean copy.")
        if size > shutil.disk_usage(folder).free:
            raise InputError(
                f"{archive} does not fit into {folder}. Free some space or set another data_dir."
            )

    with _opened(archive) as opened:
        if isinstance(opened, zipfile.ZipFile):
            admit("", sum(item.file_size for item in opened.infolist()))
            for item in opened.infolist():
                admit(item.filename, item.file_size)
                item.filename = item.filename.replace("\\", "/")  # as older Windows tools write them
                opened.extract(item, folder)
        else:
            for member in opened:
                admit(member.name, member.size)
                opened.extract(member, folder, filter="data")


@contextlib.contextmanager
def _opened(archive: Path) -> Iterator[zipfile.ZipFile | tarfile.TarFile]:
    try:
        # Tar comes first: a tar that ends in a zip also passes for one.
        with tarfile.open(archive) if tarfile.is_tarfile(archive) else zipfile.ZipFile(archive) as opened:
            yield opened
    except tarfile.FilterError as error:
        raise InputError(
            f"{archive} holds a link or path that is refused: {error}. Get a clean copy."
        ) from None
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{archive} is not a whole zip or tar archive ({error}). Download it again, or unpack it."
        ) from None
