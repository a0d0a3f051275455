"""Where jobs are sent: this machine's cores, or a Dask cluster."""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from memclinic import doctor
from memclinic.checks import catalogue
from memclinic.errors import RunnerFault, UnusableInput
from memclinic.grading import stations, worker
from memclinic.grading.jobs import Job, Outcome
from memclinic.grading.worker import Isolation, Survey
from memclinic.running import editions

T = TypeVar("T")
BYTES_PER_JOB = 2 << 30
WORKER_PATIENCE_SECONDS = 60
HERE = "this machine"


class Capacity(NamedTuple):
    threads: dict[str, int]  # by worker
    on_gpu: int  # how many of their jobs may use a GPU at once


class Local:
    """Threads suffice, because each one waits on a sandbox of its own."""

    def __init__(self, isolation: Isolation, jobs: int | None = None) -> None:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self.width = jobs or max(1, min(len(os.sched_getaffinity(0)), memory // BYTES_PER_JOB))
        self.isolation, self._pool = isolation, ThreadPoolExecutor(self.width)

    def survey(self, exercises: list[str]) -> dict[str, Survey]:
        return self.ask_all(worker.survey, _needs(exercises), self.isolation)

    def ask_all(self, function: Callable[..., T], *arguments: Any) -> dict[str, T]:
        return {HERE: function(*arguments)}

    def capacity(self) -> Capacity:
        return Capacity({HERE: self.width}, stations.gpu_places(self.isolation))

    def takes_gpu(self, needs: Iterable[str]) -> bool:
        return stations.uses_gpu(needs)

    def submit(self, job: Job) -> Future[Outcome]:
        return self._pool.submit(worker.work, job, self.isolation)

    def call(self, task: Callable[[], T], on_gpu: bool = False, place: str = "") -> Future[T]:
        return self._pool.submit(task)

    def cancel(self, ticket: str) -> None:
        stations.cancel(ticket)

    def stranded(self, job: Job) -> bool:
        return False

    def deserted(self, on_gpu: bool) -> bool:
        return False

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Cluster:
    """Workers get a job's text and return its outcome, so they need no file of the course."""

    def __init__(self, isolation: Isolation, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UnusableInput("--scheduler needs Dask. Run `pip install distributed`.") from None
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UnusableInput(f"Cannot use the Dask scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=WORKER_PATIENCE_SECONDS)
        except TimeoutError:
            self.close()
            raise RunnerFault(f"No worker has joined. Run `dask worker {address}`.") from None
        self._last_seen: dict[str, float] = {}  # by the kind of worker
        self.isolation, self.width = isolation, sum(self.capacity().threads.values())

    def survey(self, exercises: list[str]) -> dict[str, Survey]:
        return self.ask_all(worker.survey, _needs(exercises), self.isolation)

    def ask_all(self, function: Callable[..., T], *arguments: Any) -> dict[str, T]:
        try:
            return self._client.run(function, *arguments)
        except Exception as error:
            raise RunnerFault(f"A worker cannot run this memclinic: {error!r}") from None

    def capacity(self) -> Capacity:
        """Asks the scheduler, and notes the kinds of worker that are connected."""
        workers = self._workers()
        kinds = {kind for each in workers.values() for kind in ("any", *each["resources"])}
        self._last_seen |= dict.fromkeys(kinds, time.monotonic())
        places = (min(w["nthreads"], w["resources"].get("GPU", 0)) for w in workers.values())
        return Capacity({name: w["nthreads"] for name, w in workers.items()}, int(sum(places)))

    def _workers(self) -> dict[str, Any]:
        if self._client.status != "running":
            return {}
        try:
            return self._client.scheduler_info(n_workers=-1)["workers"]
        except OSError:
            return {}

    def takes_gpu(self, needs: Iterable[str]) -> bool:
        # With no GPU worker at all, any other can find a compile error or say what it lacks.
        return "GPU" in self._last_seen and not {"gpu", "engine", editions.CPP}.isdisjoint(needs)

    def submit(self, job: Job) -> Future[Outcome]:
        executor = self._executor(self.takes_gpu(job.posed().needs))
        return executor.submit(worker.work, job, self.isolation)

    def call(self, task: Callable[[], T], on_gpu: bool = False, place: str = "") -> Future[T]:
        return self._executor(on_gpu, place).submit(task)

    def _executor(self, on_gpu: bool, place: str = "") -> Any:
        resources, workers = {"GPU": 1} if on_gpu else None, [place] if place else None
        return self._client.get_executor(pure=False, resources=resources, workers=workers)

    def cancel(self, ticket: str) -> None:
        """Dask cannot stop a task that has begun, and may move one, so every worker is told."""
        self._client.run(stations.cancel, ticket, on_error="ignore")

    def stranded(self, job: Job) -> bool:
        """Dask resends a lost worker's jobs, but would wait for ever if no other could take them."""
        self.capacity()
        return self.deserted(self.takes_gpu(job.posed().needs))

    def deserted(self, on_gpu: bool) -> bool:
        """Whether `capacity` has long seen no worker of that kind."""
        last = self._last_seen.get("GPU" if on_gpu else "any", 0)
        return time.monotonic() - last > WORKER_PATIENCE_SECONDS

    def close(self) -> None:
        self._client.close()


def _needs(exercises: list[str]) -> dict[str, list[str]]:
    return {name: doctor.needs_for(catalogue.find(name)) for name in exercises}


Runner = Local | Cluster
