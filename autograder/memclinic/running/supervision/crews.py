"""Threads that each wait for a supervised child.

Only the main thread is told of an interrupt, so it must pass that on to the children of the others.
"""

import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

_own = threading.local()


class _Crew:
    def __init__(self) -> None:
        self.wardens: list[socket.socket] = []
        self.dismissed = False

    def hang_up(self) -> None:
        for warden in list(self.wardens):
            with suppress(OSError):  # it has finished
                warden.shutdown(socket.SHUT_WR)


@contextmanager
def crew(size: int) -> Iterator[ThreadPoolExecutor]:
    """If the block raises, the children of its threads are ended. Jobs that have not begun are always dropped."""
    ours = _Crew()
    pool = ThreadPoolExecutor(size, initializer=setattr, initargs=(_own, "crew", ours))
    try:
        yield pool
    except BaseException:
        ours.dismissed = True
        ours.hang_up()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def enlist(warden: socket.socket) -> None:
    """Let this thread's crew, if it has one, end the job that the warden has been given."""
    if ours := getattr(_own, "crew", None):
        ours.wardens.append(warden)
        if ours.dismissed:
            ours.hang_up()
