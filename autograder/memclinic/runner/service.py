"""The parts of one runner, and what it says of its machines."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cache, partial
from typing import TYPE_CHECKING

from memclinic.checks.remote import wire
from memclinic.checks.version import version
from memclinic.errors import RunnerFault
from memclinic.grading.runners import Runner
from memclinic.runner import warming
from memclinic.runner.gate import Gate
from memclinic.runner.limits import Limits
from memclinic.runner.queue import Queue
from memclinic.runner.tokens import Store
from memclinic.running import machine

if TYPE_CHECKING:
    from memclinic.runner.courses import Served

FOLLOW_SECONDS = 1
log = logging.getLogger(__name__)


class Service:
    def __init__(
        self,
        workers: Runner,
        tokens: Store,
        limits: Limits,
        course: "Served | None" = None,
        behind_proxy: bool = False,
    ) -> None:
        self.workers, self.limits, self.course = workers, limits, course
        self._messenger = ThreadPoolExecutor(4)  # for calls that wait for a cluster
        self.gate = Gate(tokens, limits, behind_proxy)
        self.queue = Queue(workers, limits, self._messenger)
        self.survey()

    def survey(self) -> None:
        self.about = _about(self.workers, self.limits)

    async def follow_workers(self) -> None:
        """A cluster's workers come and go."""
        ask = partial(asyncio.get_running_loop().run_in_executor, self._messenger)
        while True:
            await asyncio.sleep(FOLLOW_SECONDS)
            before = self.queue.capacity
            try:
                self.queue.resize(await ask(self.workers.capacity))
                if self.queue.capacity.threads and self.queue.capacity != before:
                    await ask(self.survey)
            except Exception as error:
                log.error("%s", error)

    def close(self) -> None:
        self._messenger.shutdown()
        self.workers.close()


def _about(workers: Runner, limits: Limits) -> wire.About:
    """A need is met if any worker meets it. Raises unless every worker can be trusted with answers."""
    for place, survey in workers.survey([]).items():
        if survey.obstacle:
            raise RunnerFault(
                f"No sandbox can start on {place}, and a runner needs one: {survey.obstacle}"
            )
        if survey.caveat:
            _warn_once(f"On {place}: {survey.caveat}")
    found = workers.ask_all(_describe)
    for place, each in found.items():
        if each.version != version():
            raise RunnerFault(f"The worker {place} has another version of memclinic.")
    best = min(found.values(), key=lambda each: len(each.lacking))
    lacking = {
        need: why
        for need, why in best.lacking.items()
        if all(need in each.lacking for each in found.values())
    }
    return best.model_copy(update={"lacking": lacking, "limits": asdict(limits)})


@cache
def _warn_once(text: str) -> None:
    log.warning("%s", text)


def _describe() -> wire.About:
    lacking = {need: why for need in machine.NEEDS if (why := machine.lacking([need]))}
    return wire.About(
        version=version(), hardware=machine.hardware(), lacking=lacking | warming.unproved
    )
