"""Random changes to a sample. Each works in place, on channels x height x width floats."""

import clipcodec

JITTER = 0.3  # the greatest change of brightness


def jitter(image, rng):
    image.mul_(1 + rng.uniform(-1, 1) * JITTER)


def mirror(image):
    image.copy_(image.flip(2))


def shift(image, rng):
    reach = image.shape[2] // 4
    by = int(rng.integers(-reach, reach + 1))
    if by > 0:
        image[:, :, by:] = image[:, :, :-by].clone()
        image[:, :, :by] = image[:, :, by : by + 1]
    elif by < 0:
        image[:, :, :by] = image[:, :, -by:].clone()
        image[:, :, by:] = image[:, :, by - 1 : by]


def smudge(image, rng):
    _, height, width = image.shape
    side = min(height, width) // 2
    top, left = rng.integers(height - side + 1), rng.integers(width - side + 1)
    clipcodec.smudge(image.numpy(), top, left, side)


def augment_sample(image, steering, options, rng):
    """Returns the steering that goes with the changed image."""
    if options.jitter:
        jitter(image, rng)
    if options.mirror and rng.random() < 0.5:
        mirror(image)
        steering = -steering
    if options.shift:
        shift(image, rng)
    if options.smudge:
        smudge(image, rng)
    return steering
