from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
import torch

from memclinic.memory.modes import DispatchMode
from memclinic.memory.watching import MemoryHazard, watch
from memclinic.running.child import probe

LEAST_SCRATCH = 64  # bytes; smaller blocks hold scalars


class Counter(DispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.operations = 0

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.operations += 1
        return function(*args, **(kwargs or {}))


@contextmanager
def metered(suffix: str = "", in_use: int | None = None) -> Iterator[None]:
    """Reports the operations, and the most memory that was held beyond the bytes `in_use`."""
    before = probe.live_bytes(LEAST_SCRATCH) if in_use is None else in_use
    probe.peak_bytes(LEAST_SCRATCH)
    try:
        with Counter() as counter:
            yield
    finally:
        probe.value(f"operations{suffix}", counter.operations)
        probe.value(f"scratch{suffix}", probe.peak_bytes(LEAST_SCRATCH) - before)


@contextmanager
def watched(answer: ModuleType, doing: str, hazards: list[str]) -> Iterator[None]:
    """Reports a hazard's problem and line, but not its fix, which is the exercise."""
    probe.step(doing)
    try:
        with watch():
            yield
    except MemoryHazard as hazard:
        if hazard.filename == answer.__file__:
            hazards.append(f"At line {hazard.lineno}, while {doing}: {hazard.problem}")
        else:
            hazards.append(f"While {doing}: {hazard.problem}")
    probe.value("hazards", hazards)


def shift(
    answer: ModuleType, image: np.ndarray, depths: np.ndarray, ranges: np.ndarray, times: np.ndarray
) -> None:
    hazards: list[str] = []
    for name, tensor in (("image", torch.tensor(image)), ("one row", torch.tensor(image[100:101]))):
        doing = f"shifting {tensor.shape[0]} × {tensor.shape[1]} pixels by 47"
        with watched(answer, doing, hazards), metered():
            answer.shift(tensor, 47)
        probe.record(name, tensor)
    for d in (1, 12, 13):
        tensor = torch.tensor(depths)
        with watched(answer, f"shifting 9 × 13 floats by {d}", hazards):
            answer.shift(tensor, d)
        probe.record(f"by {d}", tensor)
    for name, view in (("crop", lambda t: t[2:7, 3:11]), ("transpose", lambda t: t.t())):
        tensor = torch.tensor(depths)
        with watched(answer, f"shifting a {name} by 3", hazards):
            answer.shift(view(tensor), 3)
        probe.record(f"frame of the {name}", tensor)
    for name, tensor in (("ranges", torch.tensor(ranges)), ("times", torch.tensor(times))):
        with watched(answer, f"shifting an image of {tensor.dtype} by 2", hazards):
            answer.shift(tensor, 2)
        probe.record(name, tensor)


def cameras(
    answer: ModuleType, start: np.ndarray, colours: np.ndarray, other_start: np.ndarray
) -> None:
    hazards: list[str] = []
    for count in (3, 1):
        shared, seen = torch.tensor(start), torch.tensor(colours)
        probe.step(f"making Exposure(start, {count})")
        exposure = answer.Exposure(shared, count)
        with watched(answer, "updating", hazards), metered():
            for camera, colour in zip(range(0, count, 2), seen, strict=False):
                exposure.update(camera, colour)
        probe.record(f"means of {count}", exposure.means)
        probe.record(f"start, with {count}", shared)
        probe.record(f"colours, with {count}", seen)

    probe.step("making two Exposures of 4 cameras")
    one, other = (answer.Exposure(torch.tensor(each), 4) for each in (start, other_start))
    with watched(answer, "updating one camera twice", hazards):
        for colour in torch.tensor(colours):
            one.update(1, colour)
    probe.record("means of 4", one.means)
    probe.record("means of the other", other.means)


def votes(
    answer: ModuleType,
    totals: np.ndarray,
    disparities: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    more_disparities: np.ndarray,
    more_weights: np.ndarray,
) -> None:
    hazards: list[str] = []
    tensors = [torch.tensor(array) for array in (totals, disparities, weights)]
    with watched(answer, "counting 503 votes", hazards), metered():
        answer.vote(*tensors)
    for name, tensor in zip(("totals", "disparities", "weights"), tensors, strict=True):
        probe.record(name, tensor)

    columns, *more = (torch.tensor(array) for array in (table, more_disparities, more_weights))
    column = columns[:, 1]
    with watched(answer, "counting 1,201 votes in float64", hazards), metered(", more votes"):
        answer.vote(column, *more)
    probe.record("table", columns)


def waterfall(
    answer: ModuleType,
    history: np.ndarray,
    row: np.ndarray,
    pixels: np.ndarray,
    rows: np.ndarray,
    doubles: np.ndarray,
) -> None:
    hazards: list[str] = []
    tensor, measured, newest = torch.tensor(history), torch.tensor(history), torch.tensor(row)
    in_use = probe.live_bytes(LEAST_SCRATCH)  # so that scratch which the first call keeps counts
    with watched(answer, "pushing a row", hazards):
        answer.push(tensor, newest)
    probe.record("history", tensor)

    # Memory is measured in a call of its own, since watch() allocates too. After a hazard,
    # that call could only raise PyTorch's own error, which names the fix.
    probe.value("measured", not hazards)
    if not hazards:
        probe.step("pushing a row again, to measure it")
        before = probe.allocations(history.nbytes // 4 + 1)
        with metered(in_use=in_use):
            answer.push(measured, newest)
        probe.value("large blocks", probe.allocations(history.nbytes // 4 + 1) - before)
        probe.record("measured history", measured)

        probe.step("pushing a row onto 400 rows of float64, to measure it")
        shortest, newest_doubles = torch.tensor(doubles[1:]), torch.tensor(doubles[0])
        with metered(", 400"):
            answer.push(shortest, newest_doubles)
        probe.record("history of doubles", shortest)

    for length in (400, 1201):
        tensor = torch.tensor(pixels[:length])
        with watched(answer, f"pushing two rows onto {length:,} rows of bytes", hazards):
            for newest in torch.tensor(rows):
                answer.push(tensor, newest)
        probe.record(f"history of {length}", tensor)
