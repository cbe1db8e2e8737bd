"""The frames to label, from image files or from videos."""

import contextlib
import dataclasses
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm.auto import tqdm

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.images import Pixels, read_pixels
from rgbt_jax.cameras.time_pairing import nearest_frames
from rgbt_jax.cameras.video import Frame, Video
from rgbt_jax.datasets.folders.single_paths import frame_paths
from rgbt_jax.errors import InputError
from rgbt_jax.labelling.picking import Sketch, sketch, varied

Report = Callable[[str], None]
Views = tuple[Path | Pixels | None, Path | Pixels | None]  # RGB, and the second camera

_CANDIDATES = 2000  # At least so many frames are compared, and at most twice as many.
# Seconds: between a video's candidates, and at most between paired frames or a frame and its neighbour.
_CLOSEST, _LONGEST_GAP = 0.19, 0.25


@dataclasses.dataclass(frozen=True)
class Shot:
    id: str
    views: Views
    neighbour: Views | None = None  # in a video, the frame before


class Files:
    def __init__(self, rgb: Path | None, aux: Path | None, most: int, report: Report) -> None:
        self._shots = [Shot(name, (first, second)) for name, first, second in frame_paths(rgb, aux)]
        if len(self._shots) > most:
            sketches, readable = [], []
            candidates = self._shots[:: max(1, len(self._shots) // max(_CANDIDATES, 2 * most))]
            for shot in tqdm(candidates, "choose", leave=False, disable=None):
                try:
                    sketches.append(sketch([read_pixels(path) for path in shot.views if path is not None]))
                    readable.append(shot)
                except InputError as error:
                    report(str(error))
            self._shots = [readable[index] for index in varied(sketches, most)]

    def __len__(self) -> int:
        return len(self._shots)

    def __iter__(self) -> Iterator[Shot]:
        return iter(self._shots)


class Videos:
    """Read once to choose, and again for the chosen frames, so that no length fills the memory."""

    def __init__(self, rgb: Path | None, aux: Path | None, most: int, report: Report, offset: float) -> None:
        self._paths, self._offset = (rgb, aux), offset
        candidates: dict[int, Sketch] = {}
        spacing, last = _CLOSEST, -float("inf")
        for frames in tqdm(self._frames(report), "choose", unit="frame", leave=False, disable=None):
            if frames[0].time - last >= spacing:
                candidates[frames[0].index], last = sketch([each.pixels for each in frames]), frames[0].time
            if len(candidates) > 2 * max(_CANDIDATES, 2 * most):
                candidates, spacing = dict(list(candidates.items())[::2]), 2 * spacing
        if not candidates:
            raise InputError(f"{rgb} and {aux} have no frames of the same moment. Check --offset.")
        indices = list(candidates)
        self._chosen = {indices[place] for place in varied(list(candidates.values()), most)}

    def __len__(self) -> int:
        return len(self._chosen)

    def __iter__(self) -> Iterator[Shot]:
        name, last = self._name(), max(self._chosen)
        before: list[Frame] = []
        for frames in self._frames(lambda damage: None):  # The first reading has reported it.
            if frames[0].index in self._chosen:
                near = before and frames[0].time - before[0].time <= _LONGEST_GAP
                yield Shot(
                    f"{name}_{frames[0].index:06d}",
                    self._views(frames),
                    self._views(before) if near else None,
                )
            if frames[0].index >= last:
                return
            before = frames

    def _frames(self, report: Report) -> Iterator[list[Frame]]:
        """One from each video."""
        with contextlib.ExitStack() as stack:
            lead, *others = (
                stack.enter_context(contextlib.closing(Video(path, keep_bits=wide)))
                for path, wide in zip(self._paths, (False, True), strict=True)
                if path
            )
            if not others:
                yield from ([frame] for frame in lead.frames(report))
                return
            pairs = nearest_frames(lead.frames(report), others[0].frames(report), self._offset, _LONGEST_GAP)
            yield from ([frame, partner] for frame, partner in pairs if partner)

    def _views(self, frames: list[Frame]) -> Views:
        rgb, aux = self._paths
        return frames[0].pixels if rgb else None, frames[-1].pixels if aux else None

    def _name(self) -> str:
        """With a checksum, since recordings that share a name may go into one dataset."""
        paths, checksum = [path for path in self._paths if path], zlib.crc32(str(self._offset).encode())
        for path in paths:
            with path.open("rb") as file:
                checksum = zlib.crc32(file.read(2**20) + str(path.stat().st_size).encode(), checksum)
        stem = naming.without_camera(naming.composed(paths[0].stem))[0].lstrip(".")
        # A camera's word would make the frames that camera's.
        return f"{'video' if naming.without_camera(f'{stem}_0')[1] else stem}_{checksum:08x}"
