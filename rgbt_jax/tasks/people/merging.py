"""From several looks at one scene to one box for each person, on the host."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

Corners = Float[np.ndarray, "boxes 4"]

SAME_PERSON_IOU = 0.5
# Even a sure thermal box leaves room for RGB to confirm it.
_AUX_TRUST, _RGB_TRUST = 0.9, 0.85
# In the dark, RGB gives many middling scores to things that are not people.
_RGB_POWER = 3
_RGB_BOX_WEIGHT = 0.25
_PART = 0.8  # of its area within another box


class Found(NamedTuple):
    boxes: Corners
    scores: Float[np.ndarray, " boxes"]

    @classmethod
    def nobody(cls) -> "Found":
        return cls(np.zeros((0, 4)), np.zeros(0))

    def only(self, chosen: np.ndarray) -> "Found":
        return Found(self.boxes[chosen], self.scores[chosen])

    def ranked(self) -> "Found":
        return self.only(np.argsort(-self.scores, kind="stable"))


class Look(NamedTuple):
    found: Found
    searched: Float[np.ndarray, " 4"]  # A person within this region whom the look lacks is a vote against.


def overlaps(first: Corners, second: Corners) -> Float[np.ndarray, "first second"]:
    """IoU. Lists of every length come here, and ops.boxes would be compiled for each."""
    shared = _shared(first, second)
    return shared / np.maximum(_areas(first)[:, None] + _areas(second) - shared, 1e-9)


def _shared(first: Corners, second: Corners) -> Float[np.ndarray, "first second"]:
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    return np.maximum(sides, 0).prod(-1)


def _areas(boxes: Corners) -> Float[np.ndarray, " boxes"]:
    return (boxes[:, 2:] - boxes[:, :2]).prod(-1)


def within(boxes: Corners, regions: Corners) -> Bool[np.ndarray, "boxes regions"]:
    return np.all((boxes[:, None, :2] >= regions[:, :2]) & (boxes[:, None, 2:] <= regions[:, 2:]), axis=2)


def averaged(looks: Sequence[Look]) -> Found:
    """One camera's people: each with the mean box, and the mean score of the looks that could see them."""
    boxes, scores = (np.concatenate(part) for part in zip(*(look.found for look in looks), strict=True))
    owners = np.repeat(np.arange(len(looks)), [len(look.found.scores) for look in looks])
    order = np.argsort(-scores, kind="stable")
    boxes, scores, owners = boxes[order], scores[order], owners[order]
    searched = np.array([look.searched for look in looks])
    same, free, people = overlaps(boxes, boxes) > SAME_PERSON_IOU, np.ones(len(boxes), bool), []
    np.fill_diagonal(same, True)
    while free.any():
        group = np.flatnonzero(free & same[free.argmax()])
        free[group] = False
        voters, best = np.unique(owners[group], return_index=True)
        votes = scores[group[best]]
        box = np.average(boxes[group[best]], 0, votes**2)
        could_see = within(box[None], searched)[0]
        could_see[voters] = True
        people.append([*box, votes.sum() / could_see.sum()])
    rows = np.reshape(people, (-1, 5))
    return Found(rows[:, :4], rows[:, 4]).ranked()


def of_rgb_alone(rgb: Found) -> Found:
    return Found(rgb.boxes, rgb.scores**_RGB_POWER)


def of_both_cameras(rgb: Found, aux: Found) -> Found:
    """Either camera may be blind, so neither votes against the other. Both must be ranked."""
    seen = rgb.scores**_RGB_POWER
    boxes, confirmed, free = aux.boxes.copy(), np.zeros(len(aux.scores)), np.ones(len(seen), bool)
    for person, same in enumerate(overlaps(aux.boxes, rgb.boxes) > SAME_PERSON_IOU):
        if (same & free).any():
            partner = (same & free).argmax()
            confirmed[person], free[partner] = seen[partner], False
            weights = aux.scores[person] ** 2, _RGB_BOX_WEIGHT * seen[partner] ** 2
            boxes[person] = np.average([boxes[person], rgb.boxes[partner]], 0, weights)
    scores = 1 - (1 - _AUX_TRUST * aux.scores) * (1 - _RGB_TRUST * confirmed)
    # Smoke or shadow may leave RGB a part of someone whom the second camera sees whole.
    is_part = _shared(rgb.boxes, boxes) > _PART * _areas(rgb.boxes)[:, None]
    seen = seen * (1 - (is_part * scores).max(1, initial=0))
    return Found(np.vstack([boxes, rgb.boxes[free]]), np.append(scores, _RGB_TRUST * seen[free])).ranked()
