"""Where a learner's answer or program runs: on this machine if it can, and else on their runner.

With no runner, this calls the judge and nothing else. The client is imported on first need.
"""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from memclinic.checks import canaries
from memclinic.checks.cases import bank, judging
from memclinic.checks.cases.drawing import Case
from memclinic.checks.exercise import Exercise
from memclinic.checks.judge import judge
from memclinic.checks.needs import lacks_for, needs_for
from memclinic.checks.remote import connections
from memclinic.checks.remote.connections import Connection
from memclinic.checks.verdicts import BLIND, Verdict
from memclinic.errors import RunnerFault, Unavailable, UnusableInput
from memclinic.running import machine, programs, terminal
from memclinic.running.programs import Execute, Program, Run

if TYPE_CHECKING:
    from memclinic.checks.remote.errands import Errands
    from memclinic.checks.remote.wire import About

Value = TypeVar("Value", Verdict, Run)
Answer = TypeVar("Answer")
RAN_THERE = "This ran on the runner at"
DECLINED = "did not run it. It said:"


@dataclass(frozen=True)
class Routed(Generic[Value]):
    value: Value
    runner: str = ""  # its address, if that is where it ran
    notes: list[str] = field(default_factory=list)  # for the learner; none without a runner


def _on_stderr(text: str, is_wait: bool) -> None:
    if is_wait:
        print(text, file=sys.stderr, flush=True)


@dataclass
class Route:
    """Serves one command or one cell. A runner that has failed it is not asked again."""

    execute: Execute | None = None  # how to run a program here
    show: Callable[[str, bool], None] = _on_stderr  # a request's state, and whether it is queued
    pictures: bool = False
    patience: float | None = None
    troubles: list[str] = field(default_factory=list)  # why the runner gave no result
    judged: list[str] = field(default_factory=list)  # the exercises that the runner has judged
    _down: Unavailable | None = None
    guard_is_blind: ClassVar[bool] = False  # as a check in this process has found

    @cached_property
    def connection(self) -> Connection | None:
        try:
            return connections.current()
        except UnusableInput as error:
            self._down = Unavailable(f"The runner cannot be used. {error}")
            return None

    @property
    def has_runner(self) -> bool:
        return bool(self.connection or self._down)

    @cached_property
    def about(self) -> "About | None":
        try:
            return self._ask(lambda errands: errands.about()) if self.has_runner else None
        except Unavailable:
            return None

    def waits_for(self, exercise: Exercise) -> str | None:
        """What neither this machine nor the runner has, such as "an NVIDIA GPU"."""
        if not (lack := lacks_for(exercise)) or not self.about:
            return lack
        if not (unmet := [need for need in needs_for(exercise) if need in self.about.lacking]):
            return None
        here = machine.find(unmet[0])
        return (
            f"a runner with {unmet[0]}" if here.present or machine.unfit_system() else here.detail
        )

    def place_of(self, exercise: Exercise) -> str | None:
        if self.waits_for(exercise):
            return None
        if lacks_for(exercise):
            return "runner"
        sends_all = self.connection and self.connection.every_check and self.about
        return "runner" if sends_all and self.runner_can(needs_for(exercise)) else "this machine"

    def runner_can(self, needs: Iterable[str]) -> bool:
        return bool(self.about and self.about.lacking.keys().isdisjoint(needs))

    def remarks(self) -> list[str]:
        """What a command that has judged several answers should say of the runner."""
        if not self.connection or not self.judged:
            return self.troubles
        names = ", ".join(dict.fromkeys(self.judged))
        return [f"The runner at {self.connection.url} checked {names}.", *self.troubles]

    def judge(self, exercise: Exercise, source: str | None) -> Routed[Verdict]:
        here = partial(judge, exercise, source, execute=self.execute)
        if source is None:
            return Routed(here())
        return self._check(exercise, here, lambda errands: errands.check(exercise, source))

    def judge_case(self, case: Case, files: bank.Files, the_rest: bool = True) -> Routed[Verdict]:
        """A runner always plays `the_rest`."""
        here = partial(judging.judge, case, files, execute=self.execute, the_rest=the_rest)
        exercise = bank.project(case.project).exercise
        return self._check(exercise, here, lambda errands: errands.check_case(case, files))

    def run(self, program: Program, whole_folder: bool = False) -> Routed[Run]:
        """The runner gets the files that the program names in its folder, or the `whole_folder`."""
        here = partial(run_here, program, self.execute)
        if not self.has_runner:
            return Routed(here())
        is_shell = program.language == terminal.LANGUAGE
        to_build, to_run = (
            ([], terminal.needs_of(program)) if is_shell else programs.needs_of(program)
        )
        unmet = machine.first_unmet(to_run + to_build)
        # It would run here, but a dangling read would go unseen.
        unguarded = program.guarded and not is_shell
        unguarded &= self.guard_is_blind or bool(machine.lacking(["compiler"]))
        return self._route(
            here,
            lambda errands: errands.run(program, whole_folder),
            lambda why: Run(not_run=why),
            unmet.detail if unmet else None,
            runner_first=bool(unmet or unguarded),
        )

    def _check(
        self,
        exercise: Exercise,
        here: Callable[[], Verdict],
        there: "Callable[[Errands], Verdict]",
    ) -> Routed[Verdict]:
        if not self.has_runner:
            return Routed(here())
        lack = lacks_for(exercise)
        first = bool(lack or self.connection and self.connection.every_check)
        routed = self._route(here, there, lambda why: Verdict(exercise, not_run=why), lack, first)
        if routed.runner:
            self.judged.append(exercise.id)
        return routed

    def _route(
        self,
        here: Callable[[], Value],
        there: "Callable[[Errands], Value]",
        not_run: Callable[[str], Value],
        lack: str | None,
        runner_first: bool,
    ) -> Routed[Value]:
        """Each place is tried once at most. What cannot run here may still fail to compile here."""

        def locally() -> Value:
            try:
                value = here()
            except RunnerFault as error:
                return not_run(str(error))
            Route.guard_is_blind |= value.not_run == BLIND
            return value

        local = None if runner_first else locally()
        if local and _is_final(local):
            return Routed(local)
        url = self.connection.url if self.connection else ""
        try:
            if _is_final(remote := self._ask(there)):
                return Routed(remote, url, [f"{RAN_THERE} {url}."])
            why = f"The runner at {url} {DECLINED} {remote.not_run}"
        except Unavailable as error:
            why = str(error)
        local = local or locally()
        if _is_final(local):
            return Routed(local, notes=[f"This ran on this machine. {why}"])
        reason = f"This needs {lack}." if lack else local.not_run
        return Routed(replace(local, not_run=f"{reason} {why}"))

    def _ask(self, errand: "Callable[[Errands], Answer]") -> Answer:
        from memclinic.checks.remote.errands import Errands

        try:
            if self._down or not self.connection:
                raise self._down or Unavailable("No runner is connected.")
            return errand(Errands(self.connection, self.show, self.pictures, self.patience))
        except Unavailable as error:
            self._down = error if error.lasting else None
            if str(error) not in self.troubles:
                self.troubles.append(str(error))
            raise


def run_here(program: Program, execute: Execute | None) -> Run:
    if program.language == terminal.LANGUAGE:
        return terminal.run(program)
    return canaries.run(program, execute or programs.run)


def _is_final(value: Verdict | Run) -> bool:
    """A broken check or a held answer would be the same anywhere."""
    if isinstance(value, Verdict):
        return value.status != "not_run" or value.broken or bool(value.held)
    return not value.not_run
