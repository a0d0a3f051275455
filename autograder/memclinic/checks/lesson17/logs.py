"""The logs that 17-shrink has a learner shrink, and the rules by which their replay fails."""

from collections.abc import Iterable

import numpy as np

# A driver's inputs are arrays, so an event travels as its place here, and -1 pads a short log.
EVENTS = ("frame", "size small", "size large", "pause", "resume", "zone", "no zone", "ring")


def encoded(events: Iterable[str], length: int) -> np.ndarray:
    codes = [EVENTS.index(event) for event in events]
    return np.array(codes + [-1] * (length - len(codes)))


def decoded(codes: np.ndarray) -> list[str]:
    return [EVENTS[code] for code in codes.tolist() if code >= 0]


def replay(events: Iterable[str]) -> str | None:
    """The first failure. Most of them come from cutting a log in the wrong place."""
    size = previous = None
    grown = dangling = paused = zoned = False
    for event in events:
        if event == "frame" and not paused:
            if size is None:
                return "a frame came before any size"
            if dangling and size == previous:
                return "segmentation fault"
            previous, dangling = size, False
        elif event in ("size small", "size large"):
            size = event
            if size == "size large" and not grown:
                grown, dangling = True, previous is not None
        elif event in ("pause", "resume"):
            paused = event == "pause"
        elif event in ("zone", "no zone"):
            if event == "no zone" and not zoned:
                return "there is no zone to remove"
            zoned = event == "zone"
    return None
