"""The recorders on which 17-certain runs a learner's test."""

import queue
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

PATIENCE_SECONDS = 0.25


@dataclass
class Usage:
    """What a test did with the recorders of one version."""

    frames: int = 0
    slept: bool = False


def version(ring: int, usage: Usage) -> type:
    """The bug is a ring of so many buffers. With 0, a buffer is used again only once it is saved."""

    class Recorder:
        def __init__(self, save: Callable[[np.ndarray], object]) -> None:
            self._save, self._count, self._patient = save, 0, True
            self._buffers: dict[int, np.ndarray] = {}
            self._saved: list[np.ndarray] = []
            self._errors: list[Exception] = []
            self._waiting: queue.SimpleQueue[Any] = queue.SimpleQueue()
            self._writer = threading.Thread(target=self._write, daemon=True)
            self._writer.start()

        def add(self, frame: np.ndarray) -> None:
            buffer = self._buffer_for(frame)
            buffer[...] = frame
            usage.frames += 1
            self._waiting.put((buffer, done := threading.Event()))
            # The bug is rare because the disk keeps up. Here it always does, unless the test holds it.
            self._patient = self._patient and done.wait(PATIENCE_SECONDS)

        def close(self) -> None:
            self._waiting.put(None)
            self._writer.join()
            if self._errors:
                raise self._errors[0]

        def _buffer_for(self, frame: np.ndarray) -> np.ndarray:
            if not ring:
                return self._saved.pop() if self._saved else np.empty_like(frame)
            self._count += 1
            return self._buffers.setdefault(self._count % ring, np.empty_like(frame))

        def _write(self) -> None:
            sys.setprofile(note_sleep)
            for buffer, done in iter(self._waiting.get, None):
                try:
                    self._save(buffer)
                except Exception as error:
                    self._errors.append(error)
                self._saved.append(buffer)
                done.set()

    def note_sleep(frame: Any, event: str, function: Any) -> None:
        if event == "c_call" and function is time.sleep:
            usage.slept = True

    return Recorder
