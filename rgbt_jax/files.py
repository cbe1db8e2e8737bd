"""Writing files so that a crash leaves the old content or the new, never a part."""

import contextlib
import json
import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the path in an error that lacks one, as that of a full disk does."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Writes to PATH.partial, which takes the file's place once it is complete."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with writing(path), partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise
    partial.replace(path)


def write_whole(path: Path, content: bytes) -> None:
    with whole_file(path) as file:
        file.write(content)


def write_json(path: Path, value: Any) -> None:
    write_whole(path, (json.dumps(value, indent=2) + "\n").encode())


class LineFile:
    """Adds whole lines to a file as they come. A line that a crash cut short is removed first."""

    def __init__(self, path: Path, header: bytes = b"") -> None:
        self._path = path
        self._size = next((end for _, end in _line_ends(path)), 0)
        self._file = path.open("ab", buffering=0)
        self._file.truncate(self._size)
        if not self._size:
            self.write(header)

    def write(self, line: bytes) -> None:
        with writing(self._path):
            try:
                done = 0
                while done < len(line):
                    done += self._file.write(line[done:])
            except OSError:
                self._file.truncate(self._size)
                raise
        self._size += len(line)

    def close(self) -> None:
        with writing(self._path), self._file:
            os.fsync(self._file.fileno())


def last_lines(path: Path) -> Iterator[bytes]:
    """The whole lines from the last to the first, without reading the rest. A missing file has none."""
    return (line for line, _ in _line_ends(path))


def _line_ends(path: Path) -> Iterator[tuple[bytes, int]]:
    if not path.is_file() or not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        end = content.rfind(b"\n") + 1
        while end:
            start = content.rfind(b"\n", 0, end - 1) + 1
            yield content[start:end], end
            end = start
