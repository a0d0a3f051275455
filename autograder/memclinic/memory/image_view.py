"""Images side by side."""

import math
from typing import Any

import numpy as np

from memclinic.memory.canvas import PAPER, WIDTH

# Larger images are thinned, as drawing takes much time and many bytes for each pixel.
LONGEST_SIDE, MOST_PIXELS = 4096, 1 << 23  # of one image, and of all together


def figure(images: dict[str, np.ndarray], reference: str | None = None) -> Any:
    """Each map is coloured by its own range of values, or all by that of the `reference` image."""
    from matplotlib.figure import Figure

    aspect = max(image.shape[0] / image.shape[1] for image in images.values())
    columns = min(len(images), 2 if aspect < 0.45 or len(images) == 4 else 3)
    rows = -(-len(images) // columns)
    height = min(WIDTH / columns * aspect, 2.4) + 0.4
    result = Figure(figsize=(WIDTH, rows * height), facecolor=PAPER, layout="constrained")
    shown = {name: _displayable(each, MOST_PIXELS / len(images)) for name, each in images.items()}
    for index, (name, pixels) in enumerate(shown.items(), 1):
        axes = result.add_subplot(rows, columns, index, xticks=[], yticks=[])
        axes.imshow(pixels, **_colours(shown[reference] if reference else pixels))
        axes.set_title(name, fontsize=11, parse_math=False)
    return result


def _colours(pixels: np.ndarray) -> dict[str, Any]:
    if pixels.dtype == np.uint8:
        return {"cmap": "gray", "vmin": 0, "vmax": 255}
    return {"cmap": "viridis", "vmin": pixels.min(), "vmax": pixels.max()}


def _displayable(image: np.ndarray, most_pixels: float) -> np.ndarray:
    height, width = image.shape[:2]
    step = math.ceil(max(max(height, width) / LONGEST_SIDE, (height * width / most_pixels) ** 0.5))
    image = image[::step, ::step]
    if image.dtype == np.uint8:
        return image
    with np.errstate(all="ignore"):
        values = np.nan_to_num(image.astype(np.float32), nan=0, posinf=0, neginf=0)
    if values.ndim == 2:
        return values.clip(-1e30, 1e30)
    return (values / 255 if np.median(values) > 1.5 else values).clip(0, 1)
