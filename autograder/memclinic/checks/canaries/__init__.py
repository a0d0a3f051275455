"""Proves that the GPU, or an edition of TensorRT, works on this machine before any answer is judged with it.

The folder named for a need holds two programs. `good.*` must finish, and prints the edition's version
last. `bad.*` must end with the fault that its first line names.
"""

import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

from memclinic.checks import kept_engines
from memclinic.checks.kept_engines import Engines
from memclinic.errors import RunnerFault
from memclinic.running import editions, machine, programs
from memclinic.running.build import cache as store
from memclinic.running.editions import Edition
from memclinic.running.programs import Execute, Program, Run
from memclinic.running.records import BUILDER_LIMITS

FOLDER = Path(__file__).parent
UNPROVED = "The course's own trial failed on this machine"
RETRY_SECONDS = 300  # a trial may have failed only because the GPU was full
LANGUAGES = {suffix: language for language, suffix in programs.SUFFIXES.items()}

_failures: dict[Path, tuple[float, str]] = {}


class Unproved(Exception):
    """No edition passed. The message says what happened with each."""


@dataclass(frozen=True)
class Proved:
    edition: Edition
    version: str


def run(program: Program, execute: Execute, engines: Engines | None = None) -> Run:
    """Run a program once all that it needs has been proved, on the edition that passed."""
    to_build, to_run = programs.needs_of(program)
    needs = [need for need in editions.CANDIDATES if need in to_run]
    if not needs or machine.lacking(to_run + to_build):
        return execute(program)
    try:
        proved = [prove(need, execute) for need in needs]
    except Unproved as error:
        return Run(not_run=f"{UNPROVED}, so your code was not run. {error}")
    return kept_engines.run(replace(program, edition=proved[0].edition), engines or {}, execute)


def prove(need: str, execute: Execute) -> Proved:
    """The first edition that passes. A pass is kept until the edition, the GPU or the trial changes."""
    records = {edition: _record(need, edition) for edition in editions.CANDIDATES[need]()}
    reasons = []
    for edition, record in sorted(records.items(), key=lambda pair: not pair[1].exists()):
        when, reason = _failures.get(record, (-RETRY_SECONDS, ""))
        if time.monotonic() - when >= RETRY_SECONDS:
            try:
                return Proved(edition, _passed(need, edition, record, execute))
            except (Unproved, RunnerFault) as error:
                reason = str(error)
                _failures[record] = time.monotonic(), reason
        reasons.append(f"With {edition.name}: {reason}")
    raise Unproved(" ".join(reasons))


def _passed(need: str, edition: Edition, record: Path, execute: Execute) -> str:
    def attempt(target: Path) -> None:
        good, bad = (_program(need, name, edition) for name in ("good", "bad"))
        right = execute(good)
        if right.outcome != "finished":
            raise Unproved(f"a program that is known to be right did not finish. {_story(right)}")
        wrong = execute(bad)
        if wrong.outcome not in re.findall(r"fails: (\S+)", bad.source)[0].split("|"):
            raise Unproved(f"a known bug did not show as it should. {_story(wrong)}")
        target.write_text(right.printed.strip().rpartition("\n")[2], encoding="utf-8")

    return store.ensure(record, attempt).read_text(encoding="utf-8")


def _source(need: str, name: str) -> Path:
    return next((FOLDER / need).glob(f"{name}.*"))


def _program(need: str, name: str, edition: Edition) -> Program:
    path = _source(need, name)
    source, limits = path.read_text(encoding="utf-8"), BUILDER_LIMITS
    return Program(LANGUAGES[path.suffix], source, needs=(need,), edition=edition, limits=limits)


def _record(need: str, edition: Edition) -> Path:
    trial = [_source(need, name).read_bytes() for name in ("good", "bad")]
    return store.root() / "canaries" / f"{need}-{kept_engines.key(edition, trial)}"


def _story(run: Run) -> str:
    ending = run.fault.message if run.fault else run.not_run or "It finished."
    logged = re.search(r"\[E\] (.{1,300})", run.printed)
    return f"{ending} TensorRT logged: {logged[1]}" if logged else ending
