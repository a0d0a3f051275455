"""NV12 frames, and test cameras that lay them out as the site's decoders do."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Frame:
    """A luma plane of `rows` rows, then a chroma plane of half as many. Rows are `pitch` bytes."""

    data: np.ndarray
    width: int
    height: int
    pitch: int
    rows: int

    def plane_offsets(self) -> tuple[int, int]:
        return 0, self.pitch * self.rows


class PatternCamera:
    """Colour bars, and a white square that moves to the right from frame to frame."""

    def __init__(self, width: int, height: int, pitch: int, rows: int) -> None:
        self.frame = Frame(np.zeros(pitch * rows * 3 // 2, np.uint8), width, height, pitch, rows)

    def read(self, number: int) -> Frame:
        frame = self.frame
        lines = frame.data.reshape(-1, frame.pitch)[:, : frame.width]
        luma, chroma = lines[: frame.height], lines[frame.rows :][: frame.height // 2]
        bars = np.arange(frame.width) * 8 // frame.width
        luma[:] = 16 + bars * (12 + number % 12)
        chroma[:, 0::2] = 128 + (bars[::2] % 3 - 1) * 40
        chroma[:, 1::2] = 128 - (bars[::2] % 4) * 15
        left = (40 + 16 * number) % (frame.width - 32)
        luma[60:92, left : left + 32] = 235
        chroma[30:46, left : left + 32] = 128
        return frame


def open_cameras() -> dict[str, PatternCamera]:
    return {
        "lobby": PatternCamera(640, 360, pitch=640, rows=360),
        "gate": PatternCamera(640, 360, pitch=768, rows=360),
        "dock": PatternCamera(640, 360, pitch=768, rows=368),
    }
