"""`draw` and `show`: pictures that hold plain data and are rendered only when looked at."""

import base64
import html
import io
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from memclinic.memory import block_view, element_view, image_view
from memclinic.memory.buffers import Buffer, Mark, describe, is_tensor

DPI = 120
DRAWING_SECONDS = 5  # for the pictures of one run, on a machine that serves many people
UNDRAWN = "This picture is given as text, because the earlier ones took long to draw."

_drawing = threading.Lock()  # Matplotlib is not safe in threads


class Picture:
    """Shows itself in a notebook; `str()` gives the same facts as text, and `save` a PNG file."""

    def figure(self) -> Any:
        raise NotImplementedError

    @cached_property
    def png(self) -> bytes:
        out = io.BytesIO()
        with _drawing:
            self.figure().savefig(out, format="png", dpi=DPI, metadata={"Software": None})
        return out.getvalue()

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.png)

    def _repr_png_(self) -> bytes:
        return self.png

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.png).decode()
        alt = html.escape(str(self))
        return f'<img alt="{alt}" style="max-width:100%" src="data:image/png;base64,{data}">'

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True, repr=False)
class MemoryMap(Picture):
    buffers: dict[str, Buffer] = field(default_factory=dict)
    mark: Mark | None = None
    elements: bool = False

    def figure(self) -> Any:
        if self.elements:
            return element_view.figure(self.buffers)
        return block_view.figure(self.buffers, self.mark)

    def __str__(self) -> str:
        if self.elements:
            return element_view.text(self.buffers)
        return block_view.text(self.buffers, self.mark)


@dataclass(frozen=True, repr=False)
class Gallery(Picture):
    images: dict[str, np.ndarray]
    reference: str | None = None  # the image whose scale of colours all the maps share

    def figure(self) -> Any:
        return image_view.figure(self.images, self.reference)

    def __str__(self) -> str:
        sizes = (
            f"{name} ({'×'.join(map(str, image.shape))})" for name, image in self.images.items()
        )
        return "Images side by side: " + ", ".join(sizes)


def drawn_in_time(output: Iterable[str | Picture]) -> list[str | Picture]:
    """A run's output, with text for the pictures that find no time. No limit of the run covers drawing.

    Only this thread's own time counts, so other people's pictures change nothing.
    """
    end, parts = time.thread_time() + DRAWING_SECONDS, list(output)
    for place, part in enumerate(parts):
        if isinstance(part, Picture):
            with suppress(Exception):  # what a broken program reports may be undrawable
                if time.thread_time() < end:
                    part.png  # noqa: B018
                else:
                    parts[place] = f"{UNDRAWN}\n{part}\n"
    return parts


# A child process has no display, so it puts a function here that forwards each picture.
listeners: list[Callable[[Picture], None]] = []


def draw(view: str = "blocks", /, **named_buffers: Any) -> MemoryMap:
    """Draw where tensors and arrays lie in host and device memory, and who owns each block.

    `draw("elements", ...)` zooms in, to show each element's index, the strides and shared bytes.
    """
    if not named_buffers or not isinstance(view, str):
        raise TypeError("draw() needs something to draw, by name: draw(frame=frame, batch=batch)")
    if view not in ("blocks", "elements"):
        raise ValueError(f'There is no view {view!r}: use "blocks" or "elements".')
    buffers = {name: describe(value) for name, value in named_buffers.items()}
    picture = MemoryMap(buffers, elements=view == "elements")
    for listener in listeners:
        listener(picture)
    return picture


def show(**named_images: Any) -> Gallery:
    """Show images side by side: height × width, or height × width × 3 in RGB order."""
    if not named_images:
        raise TypeError("show() needs something to show, by name: show(left=left, right=right)")
    images = {}
    for name, value in named_images.items():
        image = np.array(value.detach().cpu().numpy() if is_tensor(value) else value)
        if not is_image(image):
            raise ValueError(f"{name} has shape {image.shape}; an image is H×W or H×W×3")
        images[name.replace("_", " ")] = image
    picture = Gallery(images)
    for listener in listeners:
        listener(picture)
    return picture


def is_image(array: np.ndarray) -> bool:
    return array.size > 0 and (array.ndim == 2 or array.ndim == 3 and array.shape[2] == 3)
