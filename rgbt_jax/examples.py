"""What every data source delivers, whatever it looked like on disk."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

# Values on a scale of 0 to 255: uint8, or float32 where the file held more than eight bits.
Image = Shaped[np.ndarray, "height width 3"]


@dataclasses.dataclass(frozen=True)
class BoxLabels:
    """One camera's boxes. `ignore` marks regions that are neither a person nor background."""

    xyxy: Float[np.ndarray, "boxes 4"]
    ignore: Bool[np.ndarray, " boxes"]
    occlusion: Int[np.ndarray, " boxes"]  # 0 none, 1 partial, 2 heavy

    @classmethod
    def of_people(cls, xyxy: Float[np.ndarray, "boxes 4"]) -> "BoxLabels":
        """Boxes that all count."""
        xyxy = np.asarray(xyxy, np.float32).reshape(-1, 4)
        return cls(xyxy, np.zeros(len(xyxy), bool), np.zeros(len(xyxy), np.int8))

    def centres(self) -> Float[np.ndarray, "people 2"]:
        people = self.xyxy[~self.ignore]
        return (people[:, :2] + people[:, 2:]) / 2


@dataclasses.dataclass(frozen=True)
class Labels:
    """All that is known of a pair without decoding it, in the pixels of its upright RGB image."""

    id: str
    size: tuple[int, int]  # height, width
    points: Float[np.ndarray, "people 2"]  # box centres where the labels are boxes
    boxes: BoxLabels | None = None  # None where the labels are points
    aux_boxes: BoxLabels | None = None  # None unless the second camera has labels of its own
    lighting: str = ""  # "day", "night", "bright" or "dark" where the data says
    missing: str = ""  # "rgb" or "aux" where that camera has no frame, and its image is black
    weight: float = 1.0  # of a training crop: it undoes the preference for crops near people


@dataclasses.dataclass(frozen=True)
class Example:
    """A pair of one size, aligned and scaled. The arrays may be shared: never write to them."""

    rgb: Image
    aux: Image
    labels: Labels

    @classmethod
    def unlabelled(cls, rgb: Image, aux: Image) -> "Example":
        return cls(rgb, aux, Labels("", rgb.shape[:2], np.zeros((0, 2), np.float32)))


@dataclasses.dataclass(frozen=True)
class Split:
    """Labels in memory, and images decoded on demand. Safe to read from several threads."""

    labels: Sequence[Labels]
    read_images: Callable[[int], tuple[Image, Image]]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> Example:
        labels = self.labels[index]
        return Example(*self.read_images(index), labels)

    def __add__(self, other: "Split") -> "Split":
        def read_images(index: int) -> tuple[Image, Image]:
            return self.read_images(index) if index < len(self) else other.read_images(index - len(self))

        return Split([*self.labels, *other.labels], read_images)

    def select(self, indices: Sequence[int]) -> "Split":
        return Split([self.labels[i] for i in indices], lambda i: self.read_images(indices[i]))
