"""Makes every file in this folder: `python data/make_data.py [FOLDER]`. See README.md."""

import sys
from pathlib import Path

import cv2
import numpy as np

FOCAL, BASELINE, CAMERA_HEIGHT = 720.0, 0.54, 1.6  # pixels at a width of 1242, metres, metres
WALL, CLIP_FRAMES, CLIP_SIZE, METRES_A_FRAME = 42.0, 12, (620, 188), 0.25
# Left, right, height, near and far in metres, then a BGR colour.
BOXES = [
    (-5.6, -3.6, 1.5, 11.0, 15.0, (50, 60, 215)),
    (2.4, 4.4, 1.9, 14.0, 19.0, (205, 120, 40)),
    (-1.3, 0.9, 2.8, 24.0, 30.0, (60, 200, 235)),
    (-16.0, -9.0, 9.0, 14.0, 34.0, (120, 150, 190)),
    (9.0, 17.0, 6.0, 16.0, 36.0, (90, 160, 95)),
]


def test_card() -> np.ndarray:
    """401 × 251, so that no two sides are equal and no row is a multiple of four bytes."""
    card = np.full((251, 401, 3), 235, np.uint8)
    card[:, ::25], card[::25] = 170, 170
    font, black, smooth = cv2.FONT_HERSHEY_DUPLEX, (20, 20, 20), cv2.LINE_AA
    for row, (word, colour) in enumerate(
        [("RED", (30, 30, 220)), ("GREEN", (50, 160, 30)), ("BLUE", (220, 80, 20))]
    ):
        cv2.rectangle(card, (235, 50 + 60 * row), (385, 100 + 60 * row), colour, cv2.FILLED)
        cv2.putText(card, word, (250, 86 + 60 * row), font, 1.0, (255, 255, 255), 2, smooth)
    cv2.circle(card, (115, 140), 85, (110, 170, 245), cv2.FILLED, smooth)
    cv2.circle(card, (115, 140), 85, black, 3, smooth)
    cv2.circle(card, (85, 115), 10, black, cv2.FILLED, smooth)
    cv2.line(card, (132, 115), (158, 115), black, 5, smooth)  # a wink, which a mirror moves
    cv2.ellipse(card, (115, 155), (45, 35), 0, 15, 165, (40, 40, 190), 6, smooth)
    cv2.putText(card, "TOP LEFT", (12, 34), font, 0.9, black, 2, smooth)
    cv2.rectangle(card, (0, 0), (400, 250), black, 4)
    return card


def grain(points: np.ndarray) -> np.ndarray:
    """A texture fixed to the world, so that both cameras see the same one and can be matched."""
    table = np.random.default_rng(0).uniform(-1, 1, (32, 32, 32))
    total = np.zeros(points.shape[:-1])
    for cells_a_metre in (1.3, 3.7, 9.1):
        scaled = points * cells_a_metre + 0.37
        corner, fraction = np.floor(scaled).astype(int), scaled % 1
        for offset in np.ndindex(2, 2, 2):
            weight = np.where(offset, fraction, 1 - fraction).prod(axis=-1)
            total += weight * table[tuple(np.moveaxis((corner + offset) % 32, -1, 0))]
    return total


def render(
    size: tuple[int, int], camera_x: float, camera_z: float
) -> tuple[np.ndarray, np.ndarray]:
    """Cast one ray a pixel. Returns the BGR image, and the disparity in 256ths of a pixel."""
    (width, height), focal = size, FOCAL * size[0] / 1242
    columns, rows = np.meshgrid(
        np.arange(width) - width / 2 + 0.25, np.arange(height) - 0.45 * height
    )
    rays = np.dstack([columns / focal, -rows / focal, np.ones_like(rows)])
    origin = np.array([camera_x, CAMERA_HEIGHT, camera_z])
    with np.errstate(divide="ignore"):
        ground = np.where(rows > 0, -CAMERA_HEIGHT / rays[..., 1], np.inf)
        depth = np.minimum(ground, WALL - camera_z)
        colour = np.where((ground == depth)[..., None], (115.0, 112, 110), (215.0, 190, 165))
        for left, right, top, near, far, paint in BOXES:
            planes = (np.array([[left, 0, near], [right, top, far]]) - origin)[:, None, None] / rays
            enters, leaves = planes.min(axis=0), planes.max(axis=0).min(axis=-1)
            distance = enters.max(axis=-1)
            hit = (distance < leaves) & (distance > 0) & (distance < depth)
            shade = np.array([0.72, 1.1, 1.0])[enters.argmax(axis=-1)]
            depth[hit], colour[hit] = distance[hit], shade[hit, None] * paint
    image = colour * (0.92 + 0.22 * grain(origin + rays * depth[..., None]))[..., None]
    return image.clip(0, 255).astype(np.uint8), np.round(256 * focal * BASELINE / depth).astype(
        np.uint16
    )


def write(folder: Path) -> None:
    left, disparity = render((1242, 375), 0, 0)
    images = {
        "test_card": test_card(),
        "left": left,
        "right": render((1242, 375), BASELINE, 0)[0],
        "disparity": disparity,
    }
    # OpenCV's own Motion JPEG writer needs no codec, and neither does reading its files.
    motion_jpeg, frame_size = cv2.VideoWriter.fourcc(*"MJPG"), (CLIP_SIZE[0], 2 * CLIP_SIZE[1])
    clip = cv2.VideoWriter(
        str(folder / "clip.avi"), cv2.CAP_OPENCV_MJPEG, motion_jpeg, 10, frame_size
    )
    truths = []
    for frame in range(CLIP_FRAMES):
        left, disparity = render(CLIP_SIZE, 0, frame * METRES_A_FRAME)
        clip.write(np.vstack([left, render(CLIP_SIZE, BASELINE, frame * METRES_A_FRAME)[0]]))
        truths.append(disparity)
    clip.release()
    for name, image in {**images, "clip_disparity": np.vstack(truths)}.items():
        cv2.imwrite(str(folder / f"{name}.png"), image, [cv2.IMWRITE_PNG_COMPRESSION, 9])


if __name__ == "__main__":
    write(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
