"""What each of the recorder's commands should print or write, worked out in NumPy."""

from collections.abc import Callable, Iterable

import numpy as np

from memclinic.checks.cases.bank import Variant
from memclinic.checks.cases.recorder.commands import Outcome, expect_lines, expect_pictures
from memclinic.checks.expect import expect

ROUNDING = 1  # builds of OpenCV and libtorch round differently


def _numbered(pictures: Iterable[np.ndarray], first: int = 0) -> dict[str, np.ndarray]:
    return {f"out/{number:03}.bmp": picture for number, picture in enumerate(pictures, first)}


def _developed(values: np.ndarray, variant: Variant) -> np.ndarray:
    return np.round(values + variant["black"]).clip(0, 255).astype(np.uint8)


def _one_picture(ran: Outcome, picture: np.ndarray, tolerance: int = ROUNDING) -> None:
    expect_pictures(ran, {ran.arguments[0]: picture}, tolerance)


def export(ran: Outcome, variant: Variant) -> None:
    expect_pictures(ran, _numbered(ran.frames))


def alarm(ran: Outcome, variant: Variant) -> None:
    lit = np.flatnonzero(ran.frames[..., 1].mean(axis=(1, 2)) > variant["alarm"])
    line = f"alarm at frame {lit[0]}" if lit.size else "no alarm"
    expect(ran.lines("stdout", line), f"{ran.tried} It did not print `{line}`.")
    first = max(lit[0] - variant["preroll"], 0) if lit.size else 0
    expect_pictures(ran, _numbered(ran.frames[first : lit[0] + 1], first) if lit.size else {})


def lighten(ran: Outcome, variant: Variant) -> None:
    pictures = []
    for number, frame in enumerate(ran.frames):
        measured = ran.frames[number - number % variant["refit"]]
        gain = variant["usual"] / max(measured[..., 1].mean(), 1)
        pictures.append(np.round(frame * gain).clip(0, 255).astype(np.uint8))
    expect_pictures(ran, _numbered(pictures), ROUNDING)


def motion(ran: Outcome, variant: Variant) -> None:
    glow, pictures = np.zeros(ran.frames.shape[1:]), []
    for change in np.abs(np.diff(ran.frames.astype(float), axis=0)):
        glow = glow * 0.75 + change
        pictures.append(_developed(glow, variant))
    expect_pictures(ran, _numbered(pictures, 1), ROUNDING)


def meter(ran: Outcome, variant: Variant) -> None:
    x, y, width, height = map(int, ran.arguments)
    expect_lines(ran, ran.frames[:, y : y + height, x : x + width].max(axis=(1, 2)))


def focus(ran: Outcome, variant: Variant) -> None:
    import cv2

    edges = [cv2.Laplacian(frame[..., 1].copy(), cv2.CV_64F) for frame in ran.frames]
    expect_lines(ran, np.array([[plane.std(ddof=1)] for plane in edges]), 1e-3)


def exposure(ran: Outcome, variant: Variant) -> None:
    _one_picture(ran, _developed(ran.frames.mean(axis=0), variant))


def night(ran: Outcome, variant: Variant) -> None:
    sample = ran.frames[0, ::8, ::8].reshape(-1, 3).astype(float)
    grey, gains = max(sample.mean(), 1), np.ones(3)
    for _ in range(10):
        error = np.minimum(sample * gains, 255).mean(axis=0) / grey - 1
        gains -= 0.1 * 2 * error * (sample * (sample * gains <= 255)).mean(axis=0) / grey
    average = ran.frames[0] * gains
    for frame in ran.frames[1:]:
        average += 0.25 * (frame * gains - average)
    _one_picture(ran, _developed(average, variant))


def finish(ran: Outcome, variant: Variant) -> None:
    _, height, width, _ = ran.frames.shape
    newest_first = ran.frames[::-1, :, width // 2][: variant["strip"]].transpose(1, 0, 2)
    strip = np.zeros((height, variant["strip"], 3), np.uint8)
    strip[:, : newest_first.shape[1]] = newest_first
    _one_picture(ran, strip, 0)


def sheet(ran: Outcome, variant: Variant) -> None:
    import cv2

    height, width, gap = ran.frames.shape[1] // 5, ran.frames.shape[2] // 5, 2
    shape = (gap + 3 * (height + gap), gap + 4 * (width + gap), 3)
    page = np.full(shape, variant["paper"], np.uint8)
    for number, frame in enumerate(ran.frames[:12]):
        y, x = gap + number // 4 * (height + gap), gap + number % 4 * (width + gap)
        small = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
        page[y : y + height, x : x + width] = small
    _one_picture(ran, page)


BY_COMMAND: dict[str, Callable[[Outcome, Variant], None]] = {
    check.__name__: check
    for check in (export, alarm, lighten, motion, meter, focus, exposure, night, finish, sheet)
}
