"""Made-up drives, for trying the pipeline without a car."""

import struct

import numpy as np

HEIGHT, WIDTH = 48, 64
# How far the road bends, and the degrees of the steering wheel that a full bend takes.
DRIVES = {"town": (1.0, 400), "motorway": (0.3, 400), "van": (0.8, 240)}


def road(bend, rng):
    y, x = np.mgrid[0:1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    across = np.abs(x - bend * (1 - y)) / (0.1 + 0.6 * y)
    frame = np.where(across[..., None] < 1, (190, 180, 180), (70, 140, 80))
    frame[across < 0.1] = (90, 220, 235)
    frame[y < 0.2] = (220, 170, 130)
    return (frame + rng.integers(-12, 13, frame.shape)).astype(np.uint8)


def write_samples(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for name, (most, degrees) in DRIVES.items():
        time = np.arange(frames)
        standing = time % 100 >= 80  # the car waits at a light for a fifth of the time
        bends = most * np.sin(np.cumsum(~standing) / 6)
        with open(folder / f"{name}.clip", "wb") as file:
            file.write(struct.pack("<4s3I", b"R101", frames, HEIGHT, WIDTH))
            file.write((bends * degrees).astype("<f4").tobytes())
            for bend, stands in zip(bends, standing):
                if not stands:
                    frame = road(bend, rng)
                file.write(frame.tobytes())
    dark = rng.uniform(0, 9, (HEIGHT, WIDTH, 3))
    np.save(folder / "dark_old_camera.npy", dark.astype(np.uint8))
    np.save(folder / "dark_new_camera.npy", dark.astype(np.float32))
