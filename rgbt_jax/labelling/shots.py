"""The frames to label, from image files or from videos."""

import contextlib
import dataclasses
import itertools
import logging
import zlib
from collections.abc import Iterator
from pathlib import Path

from tqdm.auto import tqdm

from rgbt_jax.cameras import naming
from rgbt_jax.cameras.images import Pixels, read_pixels
from rgbt_jax.datasets.folders.single_paths import frame_paths
from rgbt_jax.errors import InputError
from rgbt_jax.labelling.picking import Sketch, sketch, varied
from rgbt_jax.video.footage import Moment, Report, Timing, open_footage

Views = tuple[Path | Pixels | None, Path | Pixels | None]  # RGB, and the second camera

_CANDIDATES = 2000  # At least so many frames are compared, and at most twice as many.
_STEP = 0.1  # seconds from a video's frame to its neighbour. Candidates are two or more steps apart.
_SAMPLE = 16


@dataclasses.dataclass(frozen=True)
class Shot:
    id: str
    views: Views
    neighbour: Views | None = None  # in a video, a moment before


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

    def sample(self) -> Iterator[Views]:
        return (shot.views for shot in self._shots[:: 1 + len(self) // _SAMPLE])

    def __iter__(self) -> Iterator[Shot]:
        return iter(self._shots)


class Videos:
    """Read once to choose, and again for the chosen frames, so that no length fills the memory."""

    def __init__(
        self, rgb: Path | None, aux: Path | None, most: int, report: Report, offset: float | None
    ) -> None:
        self._paths, self._timing = (rgb, aux), Timing(every=_STEP, offset=offset)
        candidates: dict[int, Sketch] = {}
        spacing = 2
        with self._opened() as footage:
            moments = tqdm(footage.moments(report), "choose", footage.frames, leave=False, disable=None)
            for place, moment in enumerate(moments):
                if place % spacing == 0:
                    candidates[place] = sketch(
                        [view for view in (moment.rgb, moment.aux) if view is not None]
                    )
                if len(candidates) > 2 * max(_CANDIDATES, 2 * most):
                    candidates, spacing = dict(list(candidates.items())[::2]), 2 * spacing
            for note in footage.notes:
                logging.getLogger(__name__).warning(note)
        places = list(candidates)
        self._chosen = {places[index] for index in varied(list(candidates.values()), most)}

    def _opened(self) -> contextlib.closing:
        return contextlib.closing(open_footage(*self._paths, self._timing))

    def __len__(self) -> int:
        return len(self._chosen)

    def sample(self) -> Iterator[Views]:
        with self._opened() as footage:
            yield from footage.sample()

    def __iter__(self) -> Iterator[Shot]:
        name = self._name()
        before: Moment | None = None
        # The first reading has reported any damage.
        with self._opened() as footage, contextlib.closing(footage.moments(lambda damage: None)) as moments:
            for place, moment in enumerate(itertools.islice(moments, max(self._chosen) + 1)):
                if place in self._chosen:
                    near = before and moment.row["time"] - before.row["time"] < 1.5 * _STEP
                    neighbour = (before.rgb, before.aux) if before and near else None
                    yield Shot(f"{name}_{moment.row['frame']:06d}", (moment.rgb, moment.aux), neighbour)
                before = moment

    def _name(self) -> str:
        """With a checksum, since recordings that share a name may go into one dataset."""
        paths, checksum = (
            [path for path in self._paths if path],
            zlib.crc32(str(self._timing.offset).encode()),
        )
        for path in paths:
            with path.open("rb") as file:
                checksum = zlib.crc32(file.read(2**20) + str(path.stat().st_size).encode(), checksum)
        stem = naming.without_camera(naming.composed(paths[0].stem))[0].lstrip(".")
        # A camera's word would make the frames that camera's.
        return f"{'video' if naming.without_camera(f'{stem}_0')[1] else stem}_{checksum:08x}"
