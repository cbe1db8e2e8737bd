"""What a user can say about their own folder."""

import dataclasses
from collections.abc import Sequence

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.rig import Rig
from rgbt_jax.errors import InputError

HOLDOUTS = ("balanced", "last")


@dataclasses.dataclass(frozen=True)
class FolderOptions:
    classes: Sequence[str] = ("person",)
    rig: Rig | None = None
    cameras: Cameras | None = None  # of the trained model that will be given the frames
    rgb_folder: str = ""  # the camera's folder, where no word says so; "." is every image without a word
    aux_folder: str = ""
    hold_out: bool = True  # take a validation split from a folder that has none
    holdout: str = "balanced"  # "last" is the first release's rule, which also drops frames without a partner
    folds: int = 0  # of cross-validation, which makes number `fold` the test split
    fold: int = 0

    def __post_init__(self) -> None:
        if self.holdout not in HOLDOUTS:
            raise InputError(f"data.holdout is {self.holdout!r}. Choose from {', '.join(HOLDOUTS)}.")
        if self.folds < 0 or self.folds == 1:
            raise InputError(f"data.folds is {self.folds}. Give 2 or more, or 0 for no cross-validation.")
        if not 0 <= self.fold < max(self.folds, 1):
            raise InputError(f"data.fold is {self.fold}, but data.folds is {self.folds}. Folds count from 0.")
