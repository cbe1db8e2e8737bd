"""The dataset's files. Nothing here replaces a file that `rgbt label` did not write."""

import filecmp
import io
import itertools
import zlib
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import tifffile

from rgbt_jax.cameras.images import Pixels
from rgbt_jax.drawing.overlays import as_picture
from rgbt_jax.errors import InputError
from rgbt_jax.files import write_json, write_whole
from rgbt_jax.inference.model import Result
from rgbt_jax.labelling.shots import Shot
from rgbt_jax.labels import model_labels


class Storage:
    def __init__(self, root: Path, aux_folder: str) -> None:
        self.root, self.folder, self._aux_folder = root, root / model_labels.FOLDER, aux_folder

    def places(self, shot: Shot) -> dict[Path, Path | Pixels]:
        """Where each camera's frame belongs. Raises if another file is there."""
        rgb, aux = shot.views
        four_channels = isinstance(rgb, Path) and isinstance(aux, Path) and rgb == aux
        cameras = {"images": rgb} if four_channels else {"rgb": rgb, self._aux_folder: aux}
        return {self._place(name, shot.id, view): view for name, view in cameras.items() if view is not None}

    def _place(self, camera: str, name: str, view: Path | Pixels) -> Path:
        if not isinstance(view, Path):
            return self.root / camera / f"{name}{'.jpg' if view.dtype == np.uint8 else '.tiff'}"
        if (whole := view.parent.resolve() / view.name).is_relative_to(self.root.resolve()):
            return self.root / whole.relative_to(self.root.resolve())
        path = self.root / camera / f"{name}{view.suffix}"
        if path.exists() and not filecmp.cmp(path, view, shallow=False):
            raise InputError(f"{path} is another image than {view}. Choose another --out.")
        return path

    def keep_frames(self, places: dict[Path, Path | Pixels]) -> None:
        """As the cameras gave them, since the model that they train will be given such frames."""
        for path, view in places.items():
            if not path.exists():
                _write(path, view.read_bytes() if isinstance(view, Path) else encoded(view))

    def keep_view(self, name: str, result: Result) -> None:
        """Both cameras in one picture, because the labelling tools show one."""
        both = cv2.addWeighted(as_picture(result.rgb), 0.5, as_picture(result.aux), 0.5, 0)
        _write(
            self.folder / model_labels.VIEWS / name,
            encoded(cv2.normalize(both, both, 0, 255, cv2.NORM_MINMAX)),
        )

    def publish(self, name: str, content: bytes) -> Path | None:
        """If a person has changed the file, theirs moves among the corrections. Returns where."""
        path, checksums, moved = self.folder / name, model_labels.read_checksums(self.folder), None
        if path.exists() and not model_labels.is_as_written(path, checksums):
            names = (self.root / model_labels.CORRECTIONS / f"edited{n}_{name}" for n in itertools.count(1))
            moved = next(place for place in names if not place.exists())
            path.rename(moved)
        checksums[name] = sorted({*checksums.get(name, []), zlib.crc32(content)})
        write_json(self.folder / model_labels.CHECKSUMS, checksums)
        write_whole(path, content)
        return moved


def encoded(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    if pixels.dtype == np.uint8:
        PIL.Image.fromarray(pixels).save(file, "JPEG", quality=95, subsampling=0)
    else:
        tifffile.imwrite(file, pixels, compression="zlib")
    return file.getvalue()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)
