"""Whose code a file holds."""

import os
from collections.abc import Iterable
from enum import Enum, auto
from types import FrameType, FunctionType

import memclinic
from memclinic.running.child import driving

PACKAGE = os.path.dirname(memclinic.__file__) + "/"
OBSERVERS = {
    "running/channel.py",
    *(f"running/child/{name}.py" for name in ("debugging", "guard", "probe")),
    *(f"cuda/{name}.py" for name in ("kernel_answers", "streams", "traffic", "trials")),
    *(f"cuda/{name}_trials.py" for name in ("engine", "plugin", "upload")),
}


class Origin(Enum):
    ANSWER = auto()
    DRIVER = auto()
    OBSERVER = auto()  # what drivers observe and report with
    OURS = auto()  # the rest of this package, which an answer may call
    LIBRARY = auto()


class Origins(dict[str, Origin]):
    """By the name of a file, as its code objects have it."""

    def __init__(self, answer: str, folders: Iterable[str], libraries: Iterable[str]) -> None:
        """`folders` hold more of the answer."""
        super().__init__({answer: Origin.ANSWER})
        self._folders = tuple(os.path.join(folder, "") for folder in folders)
        self._libraries = tuple(os.path.join(folder, "") for folder in libraries if folder)

    def __missing__(self, filename: str) -> Origin:
        return self.setdefault(filename, self._find(filename))

    def _find(self, filename: str) -> Origin:
        if filename.startswith(self._folders):
            return Origin.ANSWER
        if filename.startswith(driving.FOLDER):
            return Origin.DRIVER
        if filename.startswith(PACKAGE):
            return Origin.OBSERVER if filename.removeprefix(PACKAGE) in OBSERVERS else Origin.OURS
        return Origin.LIBRARY if filename.startswith(("<", *self._libraries)) else Origin.ANSWER

    def of_function(self, value: object) -> Origin | None:
        return self[value.__code__.co_filename] if type(value) is FunctionType else None

    def of_frame(self, frame: FrameType | None) -> Origin | None:
        return self[frame.f_code.co_filename] if frame else None

    def behind(self, frame: FrameType | None) -> Origin | None:
        """On whose behalf a frame runs. None for a thread that has run only libraries."""
        while frame and self.of_frame(frame) is Origin.LIBRARY:
            frame = frame.f_back
        return self.of_frame(frame)

    def answers_frame(self, frame: FrameType | None) -> FrameType | None:
        while frame and self.of_frame(frame) is not Origin.ANSWER:
            frame = frame.f_back
        return frame
