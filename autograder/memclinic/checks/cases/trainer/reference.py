"""What the trainer should compute, in NumPy. Only the checks use it."""

from collections.abc import Collection, Iterator

import numpy as np

from memclinic.checks.cases.bank import Variant

BATCH = 4  # as in the scenarios


def decoded(frames: np.ndarray, variant: Variant) -> np.ndarray:
    return (frames[..., ::-1].astype(int) - variant["black_level"]).clip(0).astype(np.uint8)


def cropped(pixels: np.ndarray, crop: np.ndarray) -> np.ndarray:
    top, left, height, width = crop
    return pixels[:, top : top + height, left : left + width]


def shrunk(pixels: np.ndarray, variant: Variant) -> np.ndarray:
    count, height, width, _ = pixels.shape
    whole = pixels[:, : height // 2 * 2, : width // 2 * 2].astype(int)
    rows = whole.reshape(count, height // 2, 2, width // 2, 2, 3).sum(axis=4)
    share = variant["even_share"]
    return (rows[:, :, 0] * share + rows[:, :, 1] * (256 - share)) // 512


def images_of(pixels: np.ndarray) -> np.ndarray:
    return pixels.transpose(0, 3, 1, 2) / 255


def steering_of(angles: np.ndarray, variant: Variant) -> np.ndarray:
    """Of one clip, or of a stack of clips in turn."""
    before = np.concatenate([angles[..., :1], angles[..., :-1]], axis=-1)
    return ((angles + before.astype(float)) / 2 / variant["full_lock"]).ravel()


def augmented(
    images: np.ndarray, steering: np.ndarray, variant: Variant, epoch: int, steps: Collection[str]
) -> tuple[np.ndarray, np.ndarray]:
    images, steering = images.copy(), steering.copy()
    height, width = images.shape[2:]
    for index, image in enumerate(images):
        rng = np.random.default_rng([variant["augment_seed"], epoch, index])
        if "jitter" in steps:
            image *= 1 + rng.uniform(-1, 1) * variant["jitter"]
        if "mirror" in steps and rng.random() < 0.5:
            image[:], steering[index] = image[:, :, ::-1], -steering[index]
        if "shift" in steps:
            by = rng.integers(-(width // 4), width // 4 + 1)
            image[:] = image[:, :, (np.arange(width) - by).clip(0, width - 1)]
        if "smudge" in steps:
            side = min(height, width) // 2
            top, left = rng.integers(height - side + 1), rng.integers(width - side + 1)
            square = image[:, top : top + side, left : left + side]
            square[:] = square.mean(axis=(1, 2), keepdims=True)
    return images, steering


def features(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1) - 0.5


def weights_by_epoch(
    images: np.ndarray, steering: np.ndarray, variant: Variant, epochs: int, shuffle: bool = False
) -> Iterator[np.ndarray]:
    inputs = features(images)
    weights = np.zeros(inputs.shape[1])
    for epoch in range(epochs):
        rng = np.random.default_rng([variant["shuffle_seed"], epoch])
        order = rng.permutation(len(inputs)) if shuffle else np.arange(len(inputs))
        step = variant["step_size"] * variant["decay"] ** epoch
        for batch in np.split(order, range(BATCH, len(order), BATCH)):
            gradient = 2 * (inputs[batch] @ weights - steering[batch]) @ inputs[batch] / len(batch)
            weights = weights - gradient * step / len(weights)
        yield weights
