"""Remembers which tensor each result of `data_ptr()` came from, and notices when its memory goes.

An address is known by the identity of its `int` object, and not by its value. PyTorch soon gives a
freed address to another tensor, and another library may get it too, so the value says nothing.
"""

import sys
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memclinic.memory.buffers import Buffer, describe

Place = Any  # where the program is, in whatever form the listener reports it
TIDY_AT = 256


@dataclass(frozen=True)
class Loan:
    """A tensor as it was when its address was taken. It does not keep the tensor alive."""

    buffer: Buffer
    taken: Place
    storage: Callable[[], Any]  # gives None once the last tensor on the storage has gone
    freed: list[Place]  # filled in at that moment

    @property
    def is_gone(self) -> bool:
        """Memory that PyTorch only borrowed, as from CuPy, may well outlive its tensor."""
        if self.buffer.block is None:
            return False
        storage = self.storage()
        return storage is None or storage.data_ptr() != self.buffer.block.address

    @property
    def room(self) -> int | None:
        """The bytes from the address to the end of its block, if PyTorch allocated that."""
        storage = self.storage()
        if self.buffer.block is None or storage is None:
            return None
        return int(storage.data_ptr() + storage.nbytes() - self.buffer.address)


class Loans:
    def __init__(self, here: Callable[[], Place]) -> None:
        self._here = here
        self._lock = threading.RLock()
        self._known: dict[
            int, tuple[int, Loan]
        ] = {}  # holds each int, so that its id stays its own
        self._tidy_at = TIDY_AT

    def add(self, tensor: Any, address: int) -> None:
        try:
            buffer, storage = describe(tensor), tensor.untyped_storage()
        except (TypeError, RuntimeError):  # it has no plain memory of its own
            return
        freed: list[Place] = []
        reference = weakref.ref(storage, lambda _: freed.append(self._here()))
        loan = Loan(buffer, self._here(), reference, freed)
        with self._lock:
            self._known[id(address)] = address, loan
            if len(self._known) > self._tidy_at:
                self._forget_dropped_addresses()

    def find(self, address: object) -> Loan | None:
        known = self._known.get(id(address))
        return known[1] if known else None

    def __len__(self) -> int:
        return len(self._known)

    def _forget_dropped_addresses(self) -> None:
        ours_alone = (int("9" * 12), None)
        unused = sys.getrefcount(ours_alone[0])
        self._known = {
            key: known for key, known in self._known.items() if sys.getrefcount(known[0]) > unused
        }
        self._tidy_at = TIDY_AT + 2 * len(self._known)
