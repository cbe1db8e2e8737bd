"""Finds the frame that a label file or a list of names is about."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from rgbt_jax.cameras import naming, tool_names
from rgbt_jax.cameras.images import IMAGE_SUFFIXES
from rgbt_jax.datasets.folders.layout import TO_NAME_FOLDERS, Layout
from rgbt_jax.datasets.folders.pairing import FilePair
from rgbt_jax.errors import InputError

_LABEL_WORDS = re.compile(r"(?i)^gt[_\-]|[_\-](gt|labels?|points|ann|annotations?)$|\.(jpe?g|png|tiff?|bmp)$")


class FrameIndex:
    def __init__(self, frames: Sequence[FilePair], layout: Layout) -> None:
        self.layout = layout
        self.scenes = {folder for frame in frames for folder in frame.scene}
        self.by_stem: dict[str, list[FilePair]] = collections.defaultdict(list)
        self.by_original: dict[str, list[FilePair]] = collections.defaultdict(list)
        self.by_loose_name: dict[str, list[FilePair]] = collections.defaultdict(list)
        self.by_number: dict[str, list[FilePair]] = collections.defaultdict(list)
        for frame in frames:
            stems = {frame.stem, naming.composed(frame.rgb.stem), naming.composed(frame.aux.stem)}
            originals = {tool_names.original(stem)[0] for stem in stems}
            for table, keys in (
                (self.by_stem, stems),
                (self.by_original, originals),
                (self.by_loose_name, set(map(tool_names.loosely, originals))),
                (self.by_number, {frame.stem.lstrip("0") or "0"} if frame.stem.isdigit() else set()),
            ):
                for key in keys:
                    table[key].append(frame)
        # Then a name says which frame is meant, whatever split its label file was exported under.
        self.splits_share_no_name = all(len({f.split for f in same}) == 1 for same in self.by_stem.values())

    def named(self, stem: str) -> list[FilePair]:
        stem = naming.composed(stem)
        plain = _LABEL_WORDS.sub("", stem)
        for key in (stem, plain, naming.without_camera(plain)[0]):
            if key in self.by_stem:
                return self.by_stem[key]
        original, camera = tool_names.original(plain)
        if camera == "other":  # Labels drawn on DJI's zoom lens do not fit the other views of that shot.
            return []
        if tool_names.without_hash(plain) == plain:
            return self.by_original.get(original) or self.by_original.get(tool_names.without_r(original), [])
        # Another hash on an image's name marks another augmented copy, whose people lie elsewhere.
        frames = self.by_original.get(original) or self.by_loose_name.get(tool_names.loosely(original), [])
        return [frame for frame in frames if not (".rf." in frame.rgb.name and ".rf." in frame.aux.name)]

    def find(self, source: Path, name: str, *, any_split: bool = False) -> tuple[FilePair | None, str]:
        """The frame that `source` calls `name` or, without a name, is named after; and the camera.

        A path inside a file may be another machine's.
        """
        here = self.layout.place(source)
        written = PurePosixPath(name.replace("\\", "/"))
        there = self.layout.place_of(written.parts[:-1])
        stem = written.stem if written.suffix.lower() in IMAGE_SUFFIXES else written.name or source.stem
        split = "" if any_split else here.split or (naming.split_in(source.stem) if name else "")
        scene = self.scenes.intersection(here.scene + there.scene)
        frames = self.named(stem) or self.by_number.get(name, [])  # Spreadsheets save 0042 as 42.
        frames = [f for f in frames if scene <= set(f.scene) and (not split or f.split in ("", split))]
        for likelier in (
            lambda frame: frame.split == there.split,
            lambda frame: set(frame.scene) == scene,
            lambda frame: not frame.missing,
        ):
            if len(frames) > 1:
                frames = list(filter(likelier, frames)) or frames
        if len(frames) > 1:
            cameras = f" If those are two cameras, name their folders in {TO_NAME_FOLDERS}."
            raise InputError(
                f"{source} labels `{stem}`, which may be {naming.some(frame.rgb for frame in frames)}. "
                "Move the file into that image's folder, or name the image with its folder."
                + (cameras if frames[0].missing else "")
            )
        if not frames:
            return None, ""
        camera = naming.without_camera(stem)[1] or there.camera or here.camera
        return frames[0], camera or _camera_by_name(stem, frames[0])


def _camera_by_name(stem: str, frame: FilePair) -> str:
    """A label file such as 1R.xml has the name of one camera's image, and not of the other's."""
    if frame.rgb.stem == frame.aux.stem:
        return ""
    return "thermal" if frame.stem != stem == frame.aux.stem else tool_names.original(stem)[1]
