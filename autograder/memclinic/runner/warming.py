"""Does at the start all that the first learner would otherwise wait for."""

from concurrent.futures import Future
from functools import partial
from importlib import import_module

import numpy as np

from memclinic import doctor
from memclinic.checks import canaries, catalogue
from memclinic.checks.cases import bank
from memclinic.checks.judge import inputs_of
from memclinic.grading import stations, worker
from memclinic.grading.runners import Runner
from memclinic.grading.stations import Isolation
from memclinic.memory.pictures import draw
from memclinic.running import editions, machine
from memclinic.running.programs import Execute, Program
from memclinic.running.sandbox import products

unproved: dict[str, str] = {}  # by need, how its canary failed on this machine


def begin(workers: Runner) -> list[Future[list[str]]]:
    """Each future gives sentences on what does not work. Jobs can be run meanwhile."""
    threads, isolation = workers.capacity().threads, workers.isolation
    # Starting a sandbox takes seconds, so each of these calls gets a thread of its own.
    sandboxes = [
        workers.call(partial(_start_sandbox, isolation), place=place)
        for place, count in threads.items()
        for _ in range(count)
    ]
    return sandboxes + [workers.call(partial(_prepare, isolation), place=p) for p in threads]


def _start_sandbox(isolation: Isolation) -> list[str]:
    stations.start(isolation)
    return []


def _prepare(isolation: Isolation) -> list[str]:
    """What a machine's threads share. One of them makes it, which leaves the others free."""
    draw(first=np.zeros(1)).png  # noqa: B018
    doctor.warm()
    products.prepare(Program("sh", "memclinic run example.cpp"))
    for project in map(bank.project, bank.project_names()):
        if project.builder and not machine.lacking(project.needs):
            import_module(project.builder).prepare()
    return _prove(isolation)


def _prove(isolation: Isolation) -> list[str]:
    """Run the canaries, and build the engines that the checks use."""

    def action(execute: Execute) -> list[str]:
        unproved.clear()
        for need in editions.CANDIDATES:
            if not machine.lacking(["gpu", "nvcc", need] if need == editions.CPP else [need]):
                try:
                    canaries.prove(need, execute)
                except canaries.Unproved as error:
                    unproved[need] = f"{canaries.UNPROVED}. {error}"
        for exercise in catalogue.exercises().values():
            if exercise.engines:
                empty = Program("python", "", inputs=inputs_of(exercise, 0), needs=exercise.needs)
                canaries.run(empty, execute, exercise.engines)
        return [
            f"Until a restart, learners are told that `{n}` is lacking. {unproved[n]}"
            for n in unproved
        ]

    return worker.attempt(action, isolation, stations.uses_gpu(["gpu"]), "")
