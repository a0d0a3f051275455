"""Where jobs are sent: this machine's cores, or a Dask cluster."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor

from memclinic.checks import catalogue
from memclinic.errors import RunnerFault, UnusableInput
from memclinic.grading import worker
from memclinic.grading.jobs import Job, Outcome
from memclinic.grading.worker import Isolation, Survey

BYTES_PER_JOB = 2 << 30
WORKER_PATIENCE_SECONDS = 60


class Local:
    """Threads suffice, because each one waits on a sandbox of its own."""

    def __init__(self, isolation: Isolation, jobs: int | None = None) -> None:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self.width = jobs or max(1, min(len(os.sched_getaffinity(0)), memory // BYTES_PER_JOB))
        self._isolation, self._pool = isolation, ThreadPoolExecutor(self.width)

    def survey(self, exercises: list[str]) -> dict[str, Survey]:
        return {"this machine": worker.survey(exercises, self._isolation)}

    def submit(self, job: Job) -> Future[Outcome]:
        return self._pool.submit(worker.work, job, self._isolation)

    def stranded(self, job: Job) -> bool:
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
        self._isolation, self.width = isolation, sum(self._client.nthreads().values())
        self._last_seen = dict.fromkeys(self._kinds(), time.monotonic())
        self._executors = {
            "any": self._client.get_executor(pure=False),
            "GPU": self._client.get_executor(pure=False, resources={"GPU": 1}),
        }

    def _kinds(self) -> set[str]:
        """The kinds of worker that are connected."""
        if self._client.status != "running":
            return set()
        try:
            workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        except OSError:
            return set()
        return {kind for each in workers for kind in ("any", *each["resources"])}

    def _kind_for(self, job: Job) -> str:
        # With no GPU worker at all, any other can find a compile error or say what it lacks.
        on_gpu = "gpu" in catalogue.find(job.exercise).needs and "GPU" in self._last_seen
        return "GPU" if on_gpu else "any"

    def survey(self, exercises: list[str]) -> dict[str, Survey]:
        try:
            return self._client.run(worker.survey, exercises, self._isolation)
        except Exception as error:
            raise RunnerFault(f"A worker cannot run this memclinic: {error!r}") from None

    def submit(self, job: Job) -> Future[Outcome]:
        return self._executors[self._kind_for(job)].submit(worker.work, job, self._isolation)

    def stranded(self, job: Job) -> bool:
        """Dask resends a lost worker's jobs, but would wait for ever if no other could take them."""
        self._last_seen |= dict.fromkeys(self._kinds(), time.monotonic())
        last = self._last_seen.get(self._kind_for(job), 0)
        return time.monotonic() - last > WORKER_PATIENCE_SECONDS

    def close(self) -> None:
        self._client.close()


Runner = Local | Cluster
