"""Follows an answer that runs an engine, with the code that `watch` uses."""

import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np
import torch

from memclinic.cuda import engines, streams
from memclinic.memory.bindings import Binding, Following, Inspector, Story
from memclinic.memory.ports import Misfit
from memclinic.running import channel
from memclinic.running.child import probe

_loaded: list[Any] = []  # an engine must outlive its contexts


@dataclass(frozen=True)
class EngineRun:
    line: int  # of the answer
    context: Callable[[], Any]  # a weak reference, as a context that lives on keeps its memory
    stream: int
    addresses: dict[str, int]
    rebound: bool  # another thread changed those addresses before the engine started
    end: Any  # an event that follows the engine's work


class Trial(Inspector):
    """Ends the program at the first tensor that the engine would misread, and notes each run."""

    def __init__(self, filename: str | None) -> None:
        super().__init__(_stop, lambda: _line_in(filename))
        self.runs: list[EngineRun] = []
        self.before_run: Callable[[], object] = lambda: None
        self._hold: Any = None

    def following(self) -> Following:
        """Each thread that calls the answer must be inside one."""
        return Following(self)

    @contextmanager
    def around_run(self, context: Any, stream: int, bindings: Sequence[Binding]) -> Iterator[None]:
        addresses = {binding.port.name: binding.address for binding in bindings}
        self.before_run()
        rebound = any(context.get_tensor_address(n) != at for n, at in addresses.items())
        was_held = self._hold is not None and not self._hold.query()
        yield
        if was_held and self._hold.query():
            self._hold = None
        end = torch.cuda.Event(enable_timing=True)
        end.record(torch.cuda.ExternalStream(stream) if stream else torch.cuda.default_stream())
        run = EngineRun(self.here(), weakref.ref(context), stream, addresses, rebound, end)
        self.runs.append(run)

    @contextmanager
    def held(self, stream: Any, name: str, linger: float) -> Iterator[Callable[[], bool]]:
        """Keep a stream busy, and report under `name` whether the block ran ahead of it.

        Some editions wait inside a run, which is no fault of the answer.
        """

        def is_ahead() -> bool:
            return self._hold is None or not self._hold.query()

        with streams.held(stream, linger) as self._hold:
            yield is_ahead
            probe.value(name, is_ahead())
        self._hold = None

    def try_another_context(self, plan: np.ndarray, call: Callable[[Any], object]) -> None:
        """Report whether `call` runs the context that it is given, and not an earlier one."""
        probe.step("passing the context of another engine")
        call(context := load(plan).create_execution_context())
        probe.value("given context", bool(self.runs) and self.runs[-1].context() is context)

    def report(self) -> None:
        probe.value("line", self.runs[-1].line if self.runs else 0)
        probe.value("runs", len(self.runs))


def load(plan: np.ndarray) -> Any:
    """The check's own engine. If that does not load, the answer is not to blame."""
    try:
        engine = engines.load(plan.tobytes())
    except RuntimeError:
        probe.value("unloadable", True)
        raise
    _loaded.append(engine)
    return engine


def _stop(misfit: Misfit, story: Story) -> None:
    """The fix is left for the learner to find."""
    channel.stop("bad-binding", kind=misfit.kind, problem=misfit.problem, story=story)


def _line_in(filename: str | None) -> int:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != filename:
        frame = frame.f_back
    return frame.f_lineno if frame else 0
