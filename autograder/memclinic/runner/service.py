"""The parts of one runner, and what it says of its machines."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from memclinic.checks.remote import wire
from memclinic.checks.version import version
from memclinic.errors import RunnerFault
from memclinic.grading.runners import Runner
from memclinic.runner.gate import Gate
from memclinic.runner.limits import Limits
from memclinic.runner.queue import Queue
from memclinic.runner.tokens import Store
from memclinic.running import machine

if TYPE_CHECKING:
    from memclinic.runner.courses import Served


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
        self.gate, self.queue = Gate(tokens, limits, behind_proxy), Queue(workers, limits)
        self.about = _about(workers, limits)

    def close(self) -> None:
        self.queue.close()
        self.workers.close()


def _about(workers: Runner, limits: Limits) -> wire.About:
    """A need is met if any worker meets it. Raises unless every worker can be trusted with answers."""
    for place, survey in workers.survey([]).items():
        if survey.obstacle:
            raise RunnerFault(
                f"No sandbox can start on {place}, and a runner needs one: {survey.obstacle}"
            )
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


def _describe() -> wire.About:
    lacking = {need: why for need in machine.NEEDS if (why := machine.lacking([need]))}
    return wire.About(version=version(), hardware=machine.hardware(), lacking=lacking)
