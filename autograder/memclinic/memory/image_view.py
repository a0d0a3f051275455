"""Images side by side."""

from typing import Any

import numpy as np

from memclinic.memory.canvas import PAPER, WIDTH

LONGEST_SIDE = 4096  # a larger image is thinned, as drawing takes many bytes for each pixel


def figure(images: dict[str, np.ndarray], reference: str | None = None) -> Any:
    """Each map is coloured by its own range of values, or all by that of the `reference` image."""
    from matplotlib.figure import Figure

    aspect = max(image.shape[0] / image.shape[1] for image in images.values())
    columns = min(len(images), 2 if aspect < 0.45 or len(images) == 4 else 3)
    rows = -(-len(images) // columns)
    height = min(WIDTH / columns * aspect, 2.4) + 0.4
    result = Figure(figsize=(WIDTH, rows * height), facecolor=PAPER, layout="constrained")
    for index, (name, image) in enumerate(images.items(), 1):
        axes = result.add_subplot(rows, columns, index, xticks=[], yticks=[])
        pixels = _displayable(image)
        axes.imshow(pixels, **_colours(_displayable(images[reference]) if reference else pixels))
        axes.set_title(name, fontsize=11, parse_math=False)
    return result


def _colours(pixels: np.ndarray) -> dict[str, Any]:
    if pixels.dtype == np.uint8:
        return {"cmap": "gray", "vmin": 0, "vmax": 255}
    return {"cmap": "viridis", "vmin": pixels.min(), "vmax": pixels.max()}


def _displayable(image: np.ndarray) -> np.ndarray:
    step = -(-max(image.shape) // LONGEST_SIDE)
    image = image[::step, ::step]
    if image.dtype == np.uint8:
        return image
    with np.errstate(all="ignore"):
        values = np.nan_to_num(image.astype(np.float32), nan=0, posinf=0, neginf=0)
    if values.ndim == 2:
        return values.clip(-1e30, 1e30)
    return (values / 255 if np.median(values) > 1.5 else values).clip(0, 1)
