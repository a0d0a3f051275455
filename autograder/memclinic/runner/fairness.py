"""Whose turn it is.

Each job is in a lane, such as (join code, address, "known", learner). Turns go round at each level of
the lane, so whoever multiplies the names at one level gains nothing over the others above it.
"""

import itertools
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from memclinic.runner.gate import Caller
from memclinic.runner.limits import REMEMBERED

Lane = tuple[str, ...]


class InLane(Protocol):
    lane: Lane


T = TypeVar("T", bound=InLane)


class Turns:
    def __init__(self) -> None:
        self._clock = itertools.count(1)
        self._served: OrderedDict[Lane, int] = OrderedDict()  # when, for each lane and its starts

    def lane_of(self, caller: Caller) -> Lane:
        """IDs that have never been served share their turns, as anyone can invent more."""
        group = (f"{caller.role} {caller.name}", caller.address)
        return (*group, "known" if (caller.key,) in self._served else "new", caller.key)

    def serve(self, lane: Lane) -> None:
        now = next(self._clock)
        for start in (*_starts(lane), lane[-1:], (*lane[:2], "known", lane[-1])):
            self._served[start] = now
            self._served.move_to_end(start)
        while len(self._served) > REMEMBERED:
            self._served.popitem(last=False)

    def order(self, waiting: Sequence[T], running: Iterable[InLane]) -> list[T]:
        """Those who have the least running come first, and then those who were served longest ago."""
        busy = Counter(start for job in running for start in _starts(job.lane))

        def interleaved(jobs: Sequence[T], depth: int) -> Sequence[T]:
            if len(jobs) < 2 or depth > len(jobs[0].lane):
                return jobs
            groups = _grouped(jobs, depth)
            ranked = sorted(groups, key=lambda start: (busy[start], self._served.get(start, 0)))
            rounds = itertools.zip_longest(*(interleaved(groups[s], depth + 1) for s in ranked))
            return [job for turn in rounds for job in turn if job]

        return list(interleaved(waiting, 1))


def greediest(waiting: Sequence[T]) -> T:
    """The job that a full queue drops: the latest of the largest group, or of the latest such group."""
    for depth in range(1, len(waiting[0].lane) + 1):
        latest_first = _grouped(waiting[::-1], depth).values()
        waiting = max(latest_first, key=len)[::-1]
    return waiting[-1]


def _starts(lane: Lane) -> Iterator[Lane]:
    return (lane[:depth] for depth in range(1, len(lane) + 1))


def _grouped(jobs: Iterable[T], depth: int) -> dict[Lane, list[T]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[job.lane[:depth]].append(job)
    return groups
