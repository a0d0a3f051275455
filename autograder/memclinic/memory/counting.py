"""`with census() as blocks:` lists the tensor memory that a piece of code leaves allocated."""

import linecache
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from memclinic.memory import callers, holders
from memclinic.memory.modes import DispatchMode

MOST_ROWS = 6
UNREACHABLE = "nothing that your variables lead to: a reference cycle, a library or C++ code"


@dataclass(frozen=True)
class _Block:
    storage: weakref.ref[torch.UntypedStorage]
    size: int
    place: tuple[str, int]


class Census:
    """Printing it lists the blocks that are alive at that moment. It keeps none of them alive."""

    def __init__(self) -> None:
        self.allocated = 0  # bytes
        self.peak = 0
        self._blocks: dict[int, _Block] = {}  # by the id of the storage

    def _add(self, storage: torch.UntypedStorage) -> None:
        key, size = id(storage), storage.nbytes()
        if key in self._blocks or not size:
            return

        def freed(_: object) -> None:
            self.allocated -= self._blocks.pop(key).size

        self._blocks[key] = _Block(weakref.ref(storage, freed), size, callers.users_line())
        self.allocated += size
        self.peak = max(self.peak, self.allocated)

    def __repr__(self) -> str:
        blocks = dict(self._blocks)
        paths = holders.paths_to(set(blocks))
        groups = defaultdict(list)
        for key, block in blocks.items():
            magnitude = block.size.bit_length()  # so that a row counts the repeats of one tensor
            groups[block.place, paths.get(key, UNREACHABLE), magnitude].append(block.size)
        rows = sorted(groups.items(), key=lambda row: -sum(row[1]))
        total = _amount([block.size for block in blocks.values()])
        lines = [f"Still allocated: {total}. The peak was {_size(self.peak)}."]
        for (place, path, _), sizes in rows[:MOST_ROWS]:
            lines += [f"  {_amount(sizes)} from {_origin(*place)}", f"      held by {path}"]
        if rest := [size for _, sizes in rows[MOST_ROWS:] for size in sizes]:
            lines.append(f"  {_amount(rest)} from other places")
        return "\n".join(lines)


@contextmanager
def census() -> Iterator[Census]:
    """Note each block that this thread's PyTorch operations return, on any device.

    Print the result to see which of the blocks are still alive, the line that allocated each, and
    the variable that holds it.
    """
    blocks = Census()
    with _Allocations(blocks):
        yield blocks


class _Allocations(DispatchMode):
    def __init__(self, blocks: Census) -> None:
        super().__init__()
        self.blocks = blocks

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        # torch.tensor and from_numpy make their tensor first, and then show it to this operation.
        given = {} if function is torch.ops.aten.lift_fresh.default else _storages((args, kwargs))
        for key, storage in _storages(result).items():
            if key not in given:
                self.blocks._add(storage)
        return result


def _storages(values: Any) -> dict[int, torch.UntypedStorage]:
    found = map(holders.storage_of, tree_leaves(values))
    return {id(storage): storage for storage in found if storage is not None}


def _origin(filename: str, line: int) -> str:
    if not filename:  # on a GPU, PyTorch runs it in a thread that has none of the user's frames
        return "a backward pass"
    return f"{Path(filename).name}:{line}  {linecache.getline(filename, line).strip()}".rstrip()


def _amount(sizes: list[int]) -> str:
    return f"{_size(sum(sizes))} in {len(sizes):,} block{'' if len(sizes) == 1 else 's'}"


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MiB" if count >= 2**17 else f"{count:,} bytes"
