"""`print`, `draw` and `show` as an answer gets them: using them never changes its verdict."""

import builtins
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch

from memclinic.memory import pictures
from memclinic.running.child import guard

# A learner's usual line of imports names some of these. What they stand for is not in a sandbox.
FOR_NOTEBOOKS = ("check", "doctor", "hint", "load_ipython_extension", "open_case", "progress")


def provide(answer: ModuleType) -> None:
    vars(answer).update(print=_print, draw=_draw, show=_show)
    vars(sys.modules["memclinic"]).update(draw=_draw, show=_show)  # an answer may import them


def stand_in_for_the_notebook() -> None:
    vars(sys.modules["memclinic"]).update(dict.fromkeys(FOR_NOTEBOOKS, _only_in_a_notebook))


def _only_in_a_notebook(*arguments: Any, **options: Any) -> None:
    raise RuntimeError("that function works only in an ordinary cell of the notebook")


@contextmanager
def _unmeasured() -> Iterator[None]:
    """Hide this work from the drivers, which count blocks, calls and operations."""
    with guard.uncounted(), torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


def _print(*values: Any, **options: Any) -> None:
    with _unmeasured():
        builtins.print(*values, **options)


def _draw(view: str = "blocks", /, **named: Any) -> pictures.MemoryMap | None:
    with _unmeasured():
        real = _without_meta(named)
        return None if named and not real else pictures.draw(view, **real)


def _show(**named: Any) -> pictures.Gallery | None:
    with _unmeasured():
        real = _without_meta(named)
        return None if named and not real else pictures.show(**real)


def _without_meta(named: dict[str, Any]) -> dict[str, Any]:
    """Some checks pass the meta device in place of a GPU, and a picture of it must not raise."""
    real = {}
    for name, value in named.items():
        if isinstance(value, torch.Tensor) and value.is_meta:
            builtins.print(f"`{name}` is on the meta device, so it has no memory to draw.")
        else:
            real[name] = value
    return real
