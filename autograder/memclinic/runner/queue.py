"""A job's life, from its upload until its result is dropped. All of it happens on the event loop."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from memclinic.grading.runners import Capacity, Runner
from memclinic.runner import fairness, tasks
from memclinic.runner.gate import Caller
from memclinic.runner.limits import MB, SMALL_BYTES, Limits, Refusal
from memclinic.runner.orders import Order
from memclinic.runner.tasks import Reply

TICK_SECONDS = 0.5
MOST_UPLOADS, MOST_RESULTS = 500, 2000
CANCELLED = "It was cancelled."
FAILED = "The runner's machine failed. This is no fault of your code. Try again."
FULL = "The runner's queue is full. Try again in a minute."
NO_WORKER = "The runner has lost the machines that could run this. Tell your instructor."
STOPPING = "The runner is stopping."
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finished:
    learner: str
    exercise: str
    status: str
    reason: str


@dataclass(eq=False)
class Ticket:
    owner: Caller
    lane: fairness.Lane
    size: int = 0  # of the request
    order: Order | None = None  # dropped when it is done, and the learner's code with it
    on_gpu: bool = False
    state: str = "queued"
    result: bytes = b"null"
    collected: bool = False
    id: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    since: float = field(default_factory=time.monotonic)  # when it came, and then when it began
    touched: float = field(default_factory=time.monotonic)  # when it was asked about, or done
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Queue:
    """A job leaves it only when a worker is free, so the order can change until then."""

    def __init__(self, workers: Runner, limits: Limits, messenger: Executor) -> None:
        self.listeners: list[Callable[[Finished], None]] = []
        self._workers, self._limits = workers, limits
        self.capacity, self._turns = workers.capacity(), fairness.Turns()
        self._uploading: list[Ticket] = []
        self._waiting: list[Ticket] = []
        self._running: dict[Ticket, asyncio.Task[None]] = {}  # a cancelled one, until it has ended
        self._tickets: dict[str, Ticket] = {}
        self._positions: dict[Ticket, int] = {}
        self._stopping = False
        self._messenger = messenger

    def state(self) -> dict[str, float]:
        waited = time.monotonic() - self._waiting[0].since if self._waiting else 0
        return {
            "queued": len(self._waiting),
            "running": len(self._running),
            "slots": sum(self.capacity.threads.values()),
            "longest_wait": waited,
        }

    @contextmanager
    def receiving(self, caller: Caller) -> Iterator[Ticket]:
        """Hold a place while a request is read, or refuse before it is."""
        most = self._limits.jobs_per_learner
        if sum(ticket.owner.key == caller.key for ticket in self._unfinished()) >= most:
            message = f"You have {most} unfinished jobs, which is the limit. Wait for one to end."
            raise Refusal(429, "too-many-jobs", message, 1)
        ticket = Ticket(caller, self._turns.lane_of(caller))
        crowds = [self._uploading] if len(self._uploading) >= MOST_UPLOADS else []
        if len(self._waiting) >= self._limits.queue and not self._has_a_free_worker():
            crowds.append(self._waiting)
        if any(fairness.greediest([*crowd, ticket]) is ticket for crowd in crowds):
            raise Refusal(503, "full", FULL, 10)
        self._uploading.append(ticket)
        try:
            yield ticket
        finally:
            self._uploading.remove(ticket)

    def grow(self, ticket: Ticket, size: int) -> None:
        """Large requests share a budget. Small ones are never refused for what others have sent."""
        ticket.size = size
        if size > SMALL_BYTES:
            stored = sum(other.size for other in self._unfinished() if other.size > SMALL_BYTES)
            if stored > self._limits.stored_bytes:
                raise Refusal(503, "full", "The runner has no room for a large request now.", 10)

    def add(self, ticket: Ticket, order: Order) -> None:
        ticket.order, ticket.on_gpu = order, self._workers.takes_gpu(order.needs)
        if self._workers.deserted(ticket.on_gpu):
            raise Refusal(503, "no-worker", NO_WORKER, 60)
        if self._stopping:
            raise Refusal(503, "stopping", STOPPING, 10)
        ticket.touched = time.monotonic()
        self._tickets[ticket.id] = ticket
        self._waiting.append(ticket)
        self._dispatch()
        if len(self._waiting) > self._limits.queue:
            self.cancel(dropped := fairness.greediest(self._waiting), FULL)
            if dropped is ticket:
                raise Refusal(503, "full", FULL, 10)

    def find(self, caller: Caller, name: str) -> Ticket:
        ticket = self._tickets.get(name)
        if not ticket or ticket.owner.key != caller.key:
            message = (
                f"You have no such job. A result is kept for {self._limits.kept_seconds:g} seconds."
            )
            raise Refusal(404, "unknown-job", message)
        return ticket

    def position(self, ticket: Ticket) -> int | None:
        if ticket.state != "queued":
            return None
        if not self._positions:
            order = self._turns.order(self._waiting, self._running)
            self._positions = {each: place for place, each in enumerate(order, 1)}
        return self._positions[ticket]

    def cancel(self, ticket: Ticket, why: str = CANCELLED) -> None:
        if not ticket.order:
            return
        if ticket.state == "queued":
            self._waiting.remove(ticket)
            self._positions = {}
        else:
            self._messenger.submit(self._workers.cancel, ticket.id)
        self._finish(ticket, Reply.of(ticket.order.not_run(why)))

    async def tend(self) -> None:
        """Cancel what nobody waits for, and drop old results."""
        while True:
            await asyncio.sleep(TICK_SECONDS)
            for ticket in list(self._tickets.values()):
                quiet = time.monotonic() - ticket.touched
                if ticket.state != "done" and quiet > self._limits.abandoned_seconds:
                    self.cancel(ticket, "It was cancelled, because nobody was waiting for it.")
                elif ticket.state == "done" and quiet > self._limits.kept_seconds:
                    self._tickets.pop(ticket.id, None)
            for ticket in self._running:
                if time.monotonic() - ticket.since > (most := self._limits.job_seconds):
                    self.cancel(
                        ticket, f"It was stopped at the runner's limit of {most:g} seconds."
                    )
            for ticket in [*self._waiting, *self._running]:
                if self._workers.deserted(ticket.on_gpu):
                    self.cancel(ticket, NO_WORKER)
                    if carrying := self._running.get(ticket):
                        carrying.cancel()

    def resize(self, capacity: Capacity) -> None:
        if capacity != self.capacity:
            self.capacity = capacity
            self._dispatch()

    def stop(self) -> None:
        self._stopping = True
        for ticket in [*self._waiting, *self._running]:
            self.cancel(ticket, STOPPING)

    def _unfinished(self) -> set[Ticket]:
        return {*self._uploading, *self._waiting, *(each for each in self._running if each.order)}

    def _has_a_free_worker(self) -> bool:
        return len(self._running) < sum(self.capacity.threads.values())

    def _dispatch(self) -> None:
        self._positions = {}
        while self._has_a_free_worker():
            busy = {ticket.owner.key for ticket in self._running}
            gpu_is_free = sum(ticket.on_gpu for ticket in self._running) < self.capacity.on_gpu
            ready = [
                ticket
                for ticket in self._waiting
                if ticket.owner.key not in busy and (gpu_is_free or not ticket.on_gpu)
            ]
            if not ready:
                return
            ticket = self._turns.order(ready, self._running)[0]
            assert ticket.order
            self._waiting.remove(ticket)
            self._turns.serve(ticket.lane)
            ticket.state, ticket.since = "running", time.monotonic()
            self._running[ticket] = asyncio.create_task(self._carry_out(ticket, ticket.order))
            self._running[ticket].add_done_callback(partial(self._release, ticket))

    async def _carry_out(self, ticket: Ticket, order: Order) -> None:
        task = partial(tasks.perform, order.task, self._workers.isolation, ticket.id)
        try:
            reply = await asyncio.wrap_future(self._workers.call(task, ticket.on_gpu))
        except Exception as error:
            log.error("A job was not run. %s: %s", type(error).__name__, error)
            reply = None
        if ticket.state == "done":
            return
        if reply and len(reply.json) > self._limits.result_bytes:
            most = self._limits.result_bytes / MB
            reply = Reply.of(
                order.not_run(f"Its output is over the runner's limit of {most:g} MB.")
            )
        reply = reply or Reply.of(order.not_run(FAILED))
        self._finish(ticket, reply)
        if order.exercise and ticket.owner.role != "grader":
            for listener in self.listeners:
                listener(Finished(ticket.owner.key, order.exercise, reply.status, reply.reason))

    def _release(self, ticket: Ticket, _: object) -> None:
        del self._running[ticket]
        self.cancel(ticket, FAILED)  # if a cluster has dropped it; otherwise it is done already
        self._dispatch()

    def _finish(self, ticket: Ticket, reply: Reply) -> None:
        ticket.state, ticket.result, ticket.order = "done", reply.json, None
        ticket.touched = time.monotonic()
        ticket.done.set()
        done = [each for each in self._tickets.values() if each.state == "done"]
        size = sum(len(each.result) for each in done)
        # What has been read goes first, and then the largest.
        if size > self._limits.stored_bytes or len(done) > MOST_RESULTS:
            done.sort(key=lambda e: (e.collected, len(e.result) // SMALL_BYTES, -e.touched))
            while size > self._limits.stored_bytes or len(done) > MOST_RESULTS:
                size -= len(self._tickets.pop(done.pop().id).result)
