"""Generated pairs that both cameras see alike, with the noise and the detail of real ones."""

import cv2
import numpy as np

SIZE = 240, 320
PERSON = 230


def street(seed=0, people=((100, 120),), noise=1.5, moment=0):
    """Blocks of any colour and a little warmth. A person is 12x30 px, and `moment` draws other noise."""
    rng = np.random.default_rng(seed)
    rgb, aux = np.full((*SIZE, 3), 90.0), np.full(SIZE, 25.0)
    for _ in range(60):
        (top, left), (height, width) = rng.integers(-20, SIZE), rng.integers(15, 70, 2)
        block = slice(max(top, 0), max(top + height, 0)), slice(max(left, 0), max(left + width, 0))
        rgb[block], aux[block] = rng.uniform(20, 230, 3), rng.uniform(10, 60)
    for x, y in people:
        rgb[y : y + 30, x : x + 12], aux[y : y + 30, x : x + 12] = (10, 250, 10), PERSON
    rng = np.random.default_rng([seed, moment])
    return tuple(noisy(cv2.GaussianBlur(image, (0, 0), 0.7), noise, rng) for image in (rgb, aux))


def noisy(image, spread, rng):
    return (image + rng.normal(0, spread, image.shape)).clip(0, 255).round().astype(np.uint8)


def moved(image, right, down):
    return np.roll(image, (down, right), (0, 1))


def colours(code):
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], code)[0, :, ::-1]
