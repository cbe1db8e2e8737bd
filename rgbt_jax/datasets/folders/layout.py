"""Which camera each image in a folder is from."""

import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path

from rgbt_jax.cameras import naming, tool_names
from rgbt_jax.cameras.images import IMAGE_SUFFIXES
from rgbt_jax.errors import InputError
from rgbt_jax.labels import arrays

Placed = dict[Path, naming.Place]
TO_NAME_FOLDERS = "data.rgb_folder and data.aux_folder (--rgb_folder and --aux_folder for `rgbt check`)"
# VOC's masks, and FLIR's copies with the boxes drawn in.
_DRAWINGS = re.compile(r"(?i)Segmentation(Class|Object)\w*|AnnotatedImages|Annotated_thermal_8_bit")
_LABEL_FOLDERS = re.compile(r"(?i)labels?|annotations?|gt_?|ground.?truth|masks?")


@dataclasses.dataclass(frozen=True)
class Layout:
    """A root, and the cameras' folders where the user has named them. An empty name is the root itself."""

    root: Path
    named: dict[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)  # by "rgb" and "thermal"

    @classmethod
    def of(cls, root: Path, rgb_folder: str, aux_folder: str) -> "Layout":
        named = {}
        for camera, text in (("rgb", rgb_folder), ("thermal", aux_folder)):
            if not text:
                continue
            given = Path(text.replace("\\", "/"))
            # A shell completes the path from where the user stands, and not from the root.
            if given.is_absolute() or ".." in given.parts or not (root / given).is_dir():
                whole = given.expanduser().resolve()
                if whole.is_dir() and whole.is_relative_to(root.resolve()):
                    given = whole.relative_to(root.resolve())
            named[camera] = given.parts
        return cls(root, named)

    def place(self, path: Path) -> naming.Place:
        return self.place_of(naming.folders_of(path, self.root))

    def place_of(self, folders: tuple[str, ...]) -> naming.Place:
        whole = naming.place_of(folders)
        for camera, name in sorted(self.named.items(), key=lambda item: -len(item[1])):
            for start in range(len(folders) if name else 0):
                if folders[start : start + len(name)] == name:
                    rest = naming.place_of(folders[:start] + folders[start + len(name) :])
                    depth = camera == "thermal" and whole.camera == "depth"
                    return naming.Place("depth" if depth else camera, whole.split, rest.scene)
        # A folder that the user has named is its camera's only one.
        taken = self.named.get("thermal" if whole.camera == "depth" else whole.camera)
        return dataclasses.replace(whole, camera="other") if taken else whole

    def camera_of_root(self) -> str:
        """The camera in the root's own name, or in that of the folder whose split it is."""
        root = self.root.resolve()
        for folder in (root, *root.parents):
            place = naming.place_of((folder.name,))
            if place.camera or place.scene:
                return place.camera if len(folder.name) > 1 else ""
        return ""


def is_image(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in IMAGE_SUFFIXES and not (suffix == ".npy" and arrays.is_table(path))


def images_by_camera(files: Iterable[Path], layout: Layout) -> dict[str, Placed]:
    """Sorts images by the camera that their folder or, failing that, their name gives.

    "" has those that name none, and "other" those that are known to be neither camera's frames.
    """
    places = {path: layout.place(path) for path in filter(is_image, files)}
    in_camera_folders = {path.stem for path, place in places.items() if place.camera}
    plain = {(path.parent, path.stem) for path in places}
    pictures = {
        (place.split, path.stem) for path, place in places.items() if not _among(_LABEL_FOLDERS, path, layout)
    }
    cameras: dict[str, Placed] = {name: {} for name in ("rgb", "thermal", "depth", "", "other")}
    for path, place in places.items():
        camera = place.camera or naming.without_camera(path.stem)[1]
        # A file that was renamed after its partner carries the partner's mark.
        if not camera and path.stem not in in_camera_folders:
            bare = tool_names.without_r(path.stem)
            beside = bare != path.stem and (path.parent, bare) in plain
            camera = "thermal" if beside else tool_names.original(path.stem)[1]
            if _among(_LABEL_FOLDERS, path, layout) and (place.split, path.stem) in pictures:
                camera = "other"
        cameras["other" if _among(_DRAWINGS, path, layout) else camera][path] = place
    if not (cameras["rgb"] or cameras[""] or layout.named):  # then DJI's zoom lens is the RGB camera
        zoomed = [path for path in cameras["other"] if tool_names.original(path.stem)[1] == "other"]
        cameras["rgb"] = {path: cameras["other"].pop(path) for path in zoomed}
    return _with_named_folders(cameras, layout)


def _among(folders: re.Pattern[str], path: Path, layout: Layout) -> bool:
    return any(map(folders.fullmatch, naming.folders_of(path, layout.root)))


def _with_named_folders(cameras: dict[str, Placed], layout: Layout) -> dict[str, Placed]:
    if not layout.named:
        return cameras
    whole = next((camera for camera, name in layout.named.items() if not name), "other")
    cameras[whole] |= cameras[""]
    cameras[""] = {}
    both = layout.named.get("rgb") == layout.named.get("thermal")
    for camera, name in layout.named.items():
        if not (cameras[camera] or (camera == "thermal" and (both or cameras["depth"]))):
            key = "rgb_folder" if camera == "rgb" else "aux_folder"
            raise InputError(f"{key} is {'/'.join(name) or '.'}, but {layout.root} has no images there.")
    return cameras
