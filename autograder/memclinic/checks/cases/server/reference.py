"""What the server should answer, computed with NumPy in the parent."""

from collections.abc import Sequence

import numpy as np

from memclinic.checks.cases.bank import Variant


def luma(data: np.ndarray, layout: Sequence[int]) -> np.ndarray:
    width, height, pitch, _ = layout
    return data.reshape(-1, pitch)[:height, :width]


def levels(data: np.ndarray, layout: Sequence[int]) -> np.ndarray:
    """Red, green and blue planes from 0 to 255, by the integer form of BT.601."""
    width, height, pitch, rows = layout
    pairs = data.reshape(-1, pitch)[rows:][: height // 2, :width].astype(int) - 128
    u, v = (pairs[:, first::2].repeat(2, 0).repeat(2, 1) for first in (0, 1))
    y = 298 * (luma(data, layout).astype(int) - 16) + 128
    return (np.stack([y + 409 * v, y - 100 * u - 208 * v, y + 516 * u]) >> 8).clip(0, 255)


def image(planes: np.ndarray, variant: Variant, gamma: float = 1) -> np.ndarray:
    return variant["gain"] * (planes / 255) ** (1 / gamma)


def activation(values: np.ndarray, slope: float, variant: Variant) -> np.ndarray:
    capped = np.minimum(values, variant["ceiling"])
    return np.where(values > 0, capped, slope * values).astype(np.float32)


def responses(
    pixels: np.ndarray, weights: np.ndarray, slope: float, variant: Variant
) -> np.ndarray:
    mixed = np.einsum("cp,phw->chw", weights[:, :3], pixels) + weights[:, 3, None, None]
    return activation(mixed, slope, variant)


def model_file(weights: np.ndarray, slope: float, variant: Variant) -> np.ndarray:
    header = np.array([variant["magic"], len(weights)], "<u4")
    return np.concatenate(
        [header.view(np.uint8), np.append(weights, slope).astype("<f4").view(np.uint8)]
    )
