"""Judges a job on this machine, and tells the machine's failures from the answer's."""

import contextlib
import ctypes
import itertools
import os
import re
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from memclinic import doctor
from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.judge import Execute, Verdict, inputs_of, judge
from memclinic.checks.version import version
from memclinic.errors import RunnerFault
from memclinic.grading import jobs, private
from memclinic.grading.jobs import Job, Outcome
from memclinic.notebook import cards
from memclinic.running import editions, machine, programs
from memclinic.running.programs import Program
from memclinic.running.sandbox import box

TRIES = 3
JOBS_PER_GPU = 4  # each holds a CUDA context, of some hundreds of MB
# Failures that a full disk, a taken GPU or the kernel's out-of-memory killer would also cause.
AMBIGUOUS = re.compile(
    "No space left|quota exceeded|out ?of ?memory|ALLOC_FAILED|Cannot allocate memory|signal 9"
    "|run was killed|temporarily unavailable|busy or unavailable|initiali[sz]ation|unknown error"
    "|No CUDA GPUs|no CUDA-capable|NVIDIA driver|CUDA driver"
    "|status 127",  # a child that could not start, or could not write its report
    re.I,
)
HEALTH = "open('trial', 'wb').write(bytes(1 << 24))\n"
GPU_HEALTH = "import torch\nassert torch.ones(1 << 26, device='cuda')[-1].item() == 1\n"

_threads = threading.local()
_turns = itertools.count()
_drawing = threading.Lock()  # Matplotlib is not safe in threads


@dataclass(frozen=True)
class Isolation:
    sandboxed: bool = True
    hidden: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Survey:
    obstacle: str | None  # why no sandbox can start
    lacking: dict[str, str]  # by exercise, why it cannot be run


def survey(exercises: list[str], isolation: Isolation) -> Survey:
    lacking = {}
    for exercise in map(catalogue.find, exercises):
        if missing := machine.lacking(doctor.needs_for(exercise)):
            lacking[exercise.id] = missing
    return Survey(box.obstacle(isolation.hidden) if isolation.sandboxed else None, lacking)


def work(job: Job, isolation: Isolation) -> Outcome:
    if job.version != version():
        return jobs.runner_failure("A worker has another version of memclinic.")
    exercise = job.posed()
    for _ in range(TRIES):
        try:
            execute, gpu = _executor(isolation)
            with gpu if _uses_gpu(exercise) else contextlib.nullcontext():
                verdict = judge(exercise, job.source, job.seed, execute, job.owner)
                if _ambiguous(verdict):
                    _prove_health(exercise, execute)
                    verdict = judge(exercise, job.source, job.seed, execute, job.owner)
            return _outcome(job, verdict)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
    return jobs.runner_failure(cause)


def _executor(isolation: Isolation) -> tuple[Execute, threading.Semaphore]:
    """This thread's way to run a program. Threads are dealt the GPUs in turn."""
    if getattr(_threads, "isolation", None) != isolation:
        if hasattr(_threads, "box"):
            _threads.box.stop()
        name, _threads.gpu = _gpus()[next(_turns) % len(_gpus()) if isolation.sandboxed else 0]
        _threads.box, _threads.isolation = box.Sandbox(isolation.hidden, name), isolation
    return _threads.box.run if isolation.sandboxed else programs.run, _threads.gpu


@cache
def _gpus() -> list[tuple[str | None, threading.Semaphore]]:
    count = ctypes.c_int()
    if machine.gpu_name():
        ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(count))
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = chosen.split(",")[: count.value] if chosen else list(map(str, range(count.value)))
    return [(name, threading.Semaphore(JOBS_PER_GPU)) for name in names or [chosen]]  # type: ignore[list-item]


def _uses_gpu(exercise: Exercise) -> bool:
    """TensorRT builds on the GPU where there is one."""
    return bool(editions.CANDIDATES.keys() & exercise.needs) and not machine.lacking(["gpu"])


def _ambiguous(verdict: Verdict) -> bool:
    """Any one of a case's symptoms may have failed because of the machine."""
    faults = [verdict.fault, *(r.fault for r in verdict.results if verdict.exercise.project)]
    printed = " ".join(run.printed for run in (verdict.run, *verdict.run.scenarios.values()))
    for fault in filter(None, faults):
        waited = _uses_gpu(verdict.exercise) and fault.kind in ("endless-loop", "deadlock")
        if waited or AMBIGUOUS.search(f"{fault.message} {fault.log} {printed}"):
            return True
    return False


def _prove_health(exercise: Exercise, execute: Execute) -> None:
    if _uses_gpu(exercise):
        run = execute(Program("python", HEALTH + GPU_HEALTH, needs=("gpu",)))
    else:
        run = execute(Program("python", HEALTH))
    if run.outcome != "finished":
        cause = run.fault.message if run.fault else run.not_run
        raise RunnerFault(f"A program that is known to be right failed too. {cause}")


def _outcome(job: Job, verdict: Verdict) -> Outcome:
    if verdict.broken:
        return jobs.runner_failure(verdict.message)
    if verdict.held:
        return Outcome("not_run", verdict.message, "held", held=verdict.held)
    if verdict.status == "passed" and job.private_checks:
        seen = Seen(inputs_of(verdict.exercise, job.seed), verdict.run)
        try:
            failure = private.first_failure(job.private_checks, seen)
        except Exception as error:
            return jobs.runner_failure(f"private/{job.exercise}.py raised {error!r}.")
        if failure:
            message = "It passed the lesson's checks, and failed one that the instructor added."
            return Outcome("failed", message, f"private: {failure[0]}", "", ": ".join(failure))
    try:
        with _drawing:
            html = cards.of_verdict(verdict).html
    except Exception:  # what a broken answer reports may be undrawable, and the verdict stands
        html = ""
    reason = verdict.fault.kind if verdict.fault else ""
    share = (verdict.points or 0) / verdict.exercise.points
    return Outcome(verdict.status, verdict.message[:2000], reason, html, share=share)
