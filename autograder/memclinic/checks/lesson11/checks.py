"""Plugin kernels."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.expect import (
    GPU,
    TENSORRT,
    expect,
    floats,
    passes_no_host_pointer,
    spares_other_streams,
)
from memclinic.checks.expect_kernels import (
    expect_fenced_result,
    expect_leaky_relu,
    expect_order_on_the_stream,
    leaves_its_input_alone,
)

LESSON = "11_plugin_kernels"


def _whole_numbers(result: Any, count: int, tried: str) -> list[int]:
    expect(
        isinstance(result, list)
        and len(result) == count
        and all(type(n) in (int, float) and n % 1 == 0 for n in result),
        f"{tried} That is not {count} whole numbers.",
    )
    return [int(n) for n in result]


def _as_returned(result: Any) -> str:
    """A tuple arrives from the child as a list."""
    return str(tuple(result) if isinstance(result, list) else result)


size = Exercise("11-size", "python", 2, lambda rng: {"dims": rng.integers(2, 30, 5)}, TENSORRT)


def _sizes(seen: Seen) -> Iterator[tuple[str, list[int], str, list[int]]]:
    for dims, dtype, result in seen["results"]:
        tried = f"For dims {tuple(dims)} of {dtype} it gave"
        yield tried, dims, dtype, _whole_numbers(result, 2, f"{tried} {_as_returned(result)}.")


@size.check
def counts_the_elements(seen: Seen) -> None:
    """The number of elements is right for any rank."""
    for tried, dims, _, (elements, _) in _sizes(seen):
        wanted = math.prod(dims)
        expect(elements == wanted, f"{tried} {elements:,} elements, and the tensor has {wanted:,}.")


@size.check
def counts_the_bytes(seen: Seen) -> None:
    """The number of bytes is right for any type."""
    for tried, dims, dtype, (_, count) in _sizes(seen):
        wanted = math.prod(dims) * np.dtype(dtype).itemsize
        expect(count == wanted, f"{tried} {count:,} bytes, and the buffer has {wanted:,}.")


def _cases(rng: np.random.Generator) -> dict[str, np.ndarray]:
    base = int(rng.integers(1, 999)) * 4096
    # In elements. For some itemsize, the later ones are half a pack, one pack and two packs apart.
    skews = [(0, 0), (1, 1), (3, 3), (0, 1), (2, 0), (1, 3), (2, 2), (1, 5), (9, 1), (7, 23)]
    counts = (1021, 1024, 2, 0, 1, 4, 7, 15, 31)
    cases = [
        (base + a * itemsize, 2 * base + b * itemsize, count, itemsize)
        for itemsize in (4, 2, 1, 8)
        for a, b in skews
        for count in counts
    ]
    return {"cases": np.array(cases)}


plan = Exercise("11-plan", "python", 3, _cases)


def _plans(seen: Seen) -> Iterator[tuple[str, list[int], list[int]]]:
    for case, result in zip(seen.given["cases"].tolist(), seen["plans"], strict=True):
        source, target, count, itemsize = case
        tried = f"plan({source:#x}, {target:#x}, {count}, {itemsize}) gave {_as_returned(result)}."
        yield tried, case, _whole_numbers(result, 3, tried)


@plan.check
def covers_every_element(seen: Seen) -> None:
    """Head, packs and tail make up the count."""
    for tried, (_, _, count, itemsize), (head, packs, tail) in _plans(seen):
        total = head + packs * (16 // itemsize) + tail
        expect(min(head, packs, tail) >= 0, f"{tried} One of those is negative.")
        expect(total == count, f"{tried} That makes {total} elements, not {count}.")


@plan.check
def aligns_the_packs(seen: Seen) -> None:
    """The packs are aligned at both addresses."""
    for tried, (source, target, _, itemsize), (head, packs, _) in _plans(seen):
        for name, address in (
            ("source", source + head * itemsize),
            ("target", target + head * itemsize),
        ):
            expect(
                not packs or address % 16 == 0,
                f"{tried} The first pack of the {name} is at {address:#x}, which is not a multiple of 16.",
            )


@plan.check
def packs_all_it_can(seen: Seen) -> None:
    """There are as many packs as possible."""
    for tried, (source, target, count, itemsize), (_, packs, _) in _plans(seen):
        heads = [
            n
            for n in range(min(count, 16))
            if (source + n * itemsize) % 16 == (target + n * itemsize) % 16 == 0
        ]
        most = (count - heads[0]) * itemsize // 16 if heads else 0
        expect(packs >= most, f"{tried} There is room for {most} packs.")


TENSORS = {
    "image": ((1, 64, 224, 224), np.float32),
    "batch": ((3, 8, 16, 32), np.float32),
    "odd": ((1, 3, 17, 11), np.float32),
    "half": ((2, 5, 19, 31), np.float16),
    "volume": ((2, 3, 5, 7, 11), np.float32),
    "row": ((1025,), np.float16),
    "single": ((1, 1), np.float32),
}


def _second_slope(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0.03, 0.09, 1).astype(np.float32)


def _activations(rng: np.random.Generator) -> dict[str, np.ndarray]:
    tensors = {name: floats(rng, *shape).astype(dtype) for name, (shape, dtype) in TENSORS.items()}
    slope = rng.uniform(0.2, 0.9, 1).astype(np.float32)
    return {**tensors, "slope": slope, "second_slope": _second_slope(rng)}


enqueue = Exercise("11-enqueue", "python", 3, _activations, (*GPU, *TENSORRT))


@enqueue.check
def matches_pytorch(seen: Seen) -> None:
    """It matches PyTorch for any shape, in fp32 and fp16, with its own slope, and writes nothing else."""
    for name in TENSORS:
        expect_fenced_result(seen, name, seen.given[name], seen.given["slope"].item())
    slope = seen.given["second_slope"].item()
    expect_fenced_result(seen, "from a second plugin", seen.given["batch"], slope)


@enqueue.check
def keeps_to_its_stream(seen: Seen) -> None:
    """It runs in order on the given stream, and does not wait for it."""
    expect_order_on_the_stream(seen, seen.given["batch"], seen.given["slope"].item())
    expect(seen["ran ahead"], "With the stream busy, enqueue did not return until it was free.")


enqueue.check(spares_other_streams)
enqueue.check(passes_no_host_pointer)

bandwidth = Exercise(
    "11-bandwidth",
    "cuda",
    2,
    lambda rng: {"values": floats(rng, 4099), "second_slope": _second_slope(rng)},
    GPU,
)
bandwidth.check(leaves_its_input_alone)
WIDE_LOAD = re.compile(r"ld\.global[.\w:]{0,80}\.(v4\.[a-z]32|v2\.[a-z]64|v8\.[a-z]16|b128)")


@bandwidth.check
def is_right_everywhere(seen: Seen) -> None:
    """Both kernels are right for odd counts and unaligned pointers, and touch nothing else."""
    for cases, slope in (("cases", 0.3), ("awkward cases", seen.given["second_slope"].item())):
        for name, dtype, count in seen[cases]:
            given = seen.given["values"][:count].astype(dtype)
            expect_leaky_relu(seen, name, given, slope, f"The slope was {slope:.3f}.")


@bandwidth.check
def loads_16_bytes_at_once(seen: Seen) -> None:
    """Both kernels have a 16-byte load."""
    for entry in seen["ptx"].split(".entry ")[1:]:
        name = entry.partition("(")[0]
        expect(
            not name.startswith("leaky_") or WIDE_LOAD.search(entry),
            f"The compiled `{name}` has no 16-byte load.",
        )
