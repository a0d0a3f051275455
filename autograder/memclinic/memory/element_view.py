"""The element view: memory slot by slot, with the index that each buffer gives to each slot.

Only a few short stretches are ever listed, so a 4K frame costs no more than a small one.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, count, islice
from typing import Any

from numpy.exceptions import TooHardError

from memclinic.memory import block_view
from memclinic.memory.buffers import Buffer
from memclinic.memory.canvas import FAINT, INK, PAPER, RED, WIDTH, Canvas, shorten
from memclinic.memory.sharing import first_shared, overlaps_itself, share_bytes

LEFT, RIGHT, LINE, CELL = 1.45, 7.85, 0.22, 0.36
MOST_STRIPS, MOST_ELEMENTS = 3, 600
MOST_CELLS = 720  # in one picture. Only elements that partly cover each other can make more
MOST_STEPS = 20_000  # some strides leave a vast search that finds nothing
LARGEST_ELEMENT = 64  # bytes; each is counted one by one
ALONE, SHARED = "#cfe6f5", "#fbd9bf"


@dataclass(frozen=True)
class Strip:
    start: int
    unit: int  # bytes a slot
    slots: int
    cells: dict[str, dict[int, list[str]]]  # buffer -> address -> the indices that reach it
    uses: Counter[int]  # byte -> how many elements cover it


def text(buffers: dict[str, Buffer]) -> str:
    groups = block_view.group(buffers)
    return "\n".join(line for found in groups for line in (*_layouts(found), _sharing(found)))


def _layouts(found: block_view.Group) -> list[str]:
    lines = []
    for name, b in found.buffers.items():
        whole = all(stride % b.itemsize == 0 for stride in b.strides)
        steps = f"{tuple(s // b.itemsize for s in b.strides)} elements = " if whole else ""
        lines.append(
            f"{name}: {b.summary}, from byte {b.address - found.low:,}, strides {steps}{b.strides} bytes"
        )
    return lines


def _sharing(found: block_view.Group) -> str:
    named = found.buffers.items()
    pairs = combinations(named, 2)
    try:
        facts = [f"{name} overlaps itself" for name, b in named if overlaps_itself(b, MOST_STEPS)]
        facts += [
            f"{a} and {b} overlap" for (a, x), (b, y) in pairs if share_bytes(x, y, MOST_STEPS)
        ]
    except TooHardError:
        return "These strides are too tangled to say here whether a byte is shared."
    return "; ".join(facts) + "." if facts else "No byte is shared."


def _elements(buffer: Buffer, low: int, high: int) -> Iterator[tuple[int, str]]:
    """The address and index of each element that touches [low, high). A star is any index."""
    axes = sorted(range(len(buffer.shape)), key=lambda axis: -abs(buffer.strides[axis]))
    index, steps = ["0"] * len(axes), count()

    def descend(depth: int, address: int) -> Iterator[tuple[int, str]]:
        if depth == len(axes):
            if low - buffer.itemsize < address < high:
                yield address, ",".join(index) or "•"
            return
        axis = axes[depth]
        size, stride = buffer.shape[axis], buffer.strides[axis]
        reach = [(buffer.shape[a] - 1) * buffer.strides[a] for a in axes[depth + 1 :]]
        least = low - buffer.itemsize - sum(r for r in reach if r > 0) - address
        most = high - sum(r for r in reach if r < 0) - address
        first, last = sorted((least // stride, most // stride)) if stride else (0, 0)
        for position in range(max(first, 0), min(last + 1, size)):
            if next(steps) > MOST_STEPS:
                return
            index[axis] = "*" if stride == 0 and size > 1 else str(position)
            yield from descend(depth + 1, address + position * stride)

    return islice(descend(0, buffer.address), MOST_ELEMENTS if buffer.count else 0)


def strips(found: block_view.Group) -> list[Strip]:
    buffers = [buffer for buffer in found.buffers.values() if buffer.count]
    if not buffers or not all(0 < buffer.itemsize <= LARGEST_ELEMENT for buffer in buffers):
        return []
    unit = min(buffer.itemsize for buffer in buffers)
    low, high = min(b.extent[0] for b in buffers), max(b.extent[1] for b in buffers)
    longest = max(len(",".join(str(size - 1) for size in buffer.shape)) for buffer in buffers)
    slots = min(-(-(high - low) // unit), 20 if longest <= 3 else 12 if longest <= 6 else 8)
    length = slots * unit
    if high - low <= MOST_STRIPS * length:
        starts = list(range(low, high, length))
    else:  # where sharing begins, where each buffer begins, and where its second row does
        try:
            wanted = [first_shared(a, b, MOST_STEPS) for a, b in combinations(buffers, 2)]
        except TooHardError:
            wanted = []
        wanted += [buffer.extent[0] for buffer in buffers]
        wanted += [b.extent[0] + max(map(abs, b.strides), default=0) for b in buffers]
        starts = []
        for address in filter(None, wanted):
            if address < high and not any(
                abs(address - start - 3 * unit) < length for start in starts
            ):
                starts.append(max(low, address - 3 * unit))
    return [_strip(found, start, unit, slots) for start in sorted(starts[:MOST_STRIPS])]


def _strip(found: block_view.Group, start: int, unit: int, slots: int) -> Strip:
    strip = Strip(start, unit, slots, {name: {} for name in found.buffers}, Counter())
    for name, buffer in found.buffers.items():
        for address, index in _elements(buffer, start, start + slots * unit):
            strip.cells[name].setdefault(address, []).append(index)
            strip.uses.update(
                dict.fromkeys(range(address, address + buffer.itemsize), 1 + ("*" in index))
            )
    return strip


def figure(buffers: dict[str, Buffer]) -> Any:
    groups = [(found, strips(found)) for found in block_view.group(buffers)]
    height = sum(
        LINE * (len(found.buffers) + 2.6) + len(shown) * (LINE + CELL * len(found.buffers) + 0.1)
        for found, shown in groups
    )
    canvas, y = Canvas(height + 0.35), 0.18
    rows = sum(len(shown) * len(found.buffers) for found, shown in groups)
    for found, shown in groups:
        canvas.text(
            0.1,
            y,
            shorten(f"{block_view.space(found.device)}, {found.heading}", 110),
            9,
            color=FAINT,
        )
        for line in _layouts(found):
            y += LINE
            canvas.text(0.1, y, shorten(line, 112), 9.5 if len(line) < 100 else 8.5)
        y += LINE
        canvas.text(0.1, y, shorten(_sharing(found), 96), 9.5, weight="bold")
        y += LINE * 0.6
        for strip in shown:
            y = _draw_strip(canvas, found, strip, y, max(MOST_CELLS // rows, strip.slots + 1))
        y += LINE
    key = "Each cell is one element, labelled with its index. Orange with a thick edge: its bytes are shared."
    canvas.text(WIDTH / 2, y, key, 9, ha="center", color=FAINT)
    return canvas.figure


def _draw_strip(
    canvas: Canvas, found: block_view.Group, strip: Strip, y: float, most: int
) -> float:
    scale, end = (RIGHT - LEFT) / (strip.slots * strip.unit), strip.start + strip.slots * strip.unit
    canvas.text(LEFT - 0.12, y + LINE / 2, "byte", 8, ha="right", color=FAINT)
    for address in range(strip.start, end, strip.unit):
        canvas.text(
            LEFT + (address - strip.start) * scale,
            y + LINE / 2,
            f"{address - found.low:,}",
            8,
            color=FAINT,
        )
    y += LINE
    for name, cells in strip.cells.items():
        size = found.buffers[name].itemsize
        canvas.text(LEFT - 0.12, y + CELL / 2, shorten(name, 14), 10.5, ha="right", weight="bold")
        canvas.box(LEFT, y + 0.02, RIGHT - LEFT, CELL - 0.04, facecolor=PAPER, edgecolor="#cccccc")
        for address, indices in islice(cells.items(), most):
            left, right = (
                LEFT + (x - strip.start) * scale
                for x in (max(address, strip.start), min(address + size, end))
            )
            shared = any(strip.uses[byte] > 1 for byte in range(address, address + size))
            look = (
                {"facecolor": SHARED, "edgecolor": RED, "linewidth": 1.8, "zorder": 2}
                if shared
                else {"facecolor": ALONE, "edgecolor": INK, "linewidth": 0.5}
            )
            canvas.box(left, y + 0.02, right - left, CELL - 0.04, **look)
            label = "\n".join(indices[:2]) + ("…" if len(indices) > 2 else "")
            canvas.text(
                (left + right) / 2,
                y + CELL / 2,
                label,
                9.5 if len(indices) == 1 else 7.5,
                ha="center",
            )
        y += CELL
    return y + 0.1
