"""`%%answer`, `%%extension`, `%%isolated` and `check()`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display

from memclinic import resources
from memclinic.checks import catalogue
from memclinic.checks.judge import Verdict
from memclinic.checks.remote.routing import Route, Routed, run_here
from memclinic.errors import UnusableInput
from memclinic.notebook import attempts, cards, cases, projects, recordings
from memclinic.notebook.screen import SCREEN, notebook_path
from memclinic.running import machine, programs, terminal

VALIDATING = "NBGRADER_VALIDATING"


class _Brief(Exception):
    """The card above it has said everything, so IPython shows one line and no traceback."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class CheckFailed(_Brief, AssertionError):
    pass


class NotRun(_Brief):
    pass


class Interrupted(_Brief):
    pass


def error_for(verdict: Verdict) -> _Brief | None:
    """What a check cell raises. To nbgrader, a cell that raises nothing has passed."""
    if verdict.status == "failed":
        return CheckFailed(f"{verdict.exercise.id} is not solved yet.")
    if verdict.status == "not_run":
        return NotRun(
            f"{verdict.exercise.id} was not checked, so it has neither passed nor failed."
        )
    return None


def check(exercise_id: str) -> None:
    """Judge the `%%answer` cell of an exercise. Raises unless it passed."""
    try:
        catalogue.load(SCREEN.folder)
        exercise = catalogue.find(exercise_id)
        answer = SCREEN.answer(exercise)
        if cases.is_behind(exercise, answer.program, Path()):
            raise UnusableInput(
                f"The files in {cases.folder_of(exercise)} differ from the copy in this notebook. "
                f"Run the cell that begins with `%%answer {exercise.id}`, and then this one."
            )
    except UnusableInput as error:
        raise CheckFailed(error) from None
    attempts.remember(Path.cwd(), exercise, answer.written)
    with attended() as route:
        routed = route.judge(exercise, answer.program)
    verdict = routed.value
    # By the judged text, the extension marks a verdict whose answer has been edited since.
    about: dict[str, Any] = {
        "memclinic": verdict.status,
        "judged": {"exercise": exercise.id, "text": answer.written},
    }
    if verdict.fault:
        faults = [verdict.run.fault, *(result.fault for result in verdict.results)]
        about["faults"] = [fault.kind for fault in faults if fault]
    card = cards.of_verdict(verdict, [*routed.notes, *answer.notes], SCREEN.worth_of(exercise))
    display(card.bundle, raw=True, metadata=about | _place(routed))
    if failure := error_for(verdict):
        raise failure


def _patience() -> float | None:
    """nbgrader's Validate fails a cell after 30 seconds, or after 600 with the course's settings."""
    if not os.environ.get(VALIDATING):
        return None
    return 590 if Path(resources.NBGRADER_CONFIG.name).is_file() else 20


def _place(routed: Routed[Any]) -> dict[str, str]:
    return {"runner": routed.runner} if routed.runner else {}


@contextmanager
def attended() -> Iterator[Route]:
    """Gives a way to run programs that shows notices of slow steps, and of a wait, while they last.

    They are not put on stderr, which nbgrader takes for failure.
    """
    notices = []
    request: list[Any] = []  # the one notice of a request's state, once it is shown

    def announce(text: str) -> None:
        notices.append(display({"text/plain": text}, raw=True, display_id=True))

    def show(text: str, _is_wait: bool) -> None:
        if not request:
            request.append(display({"text/plain": text}, raw=True, display_id=True))
        elif request[0]:
            request[0].update({"text/plain": text}, raw=True)

    try:
        yield Route(partial(programs.run, announce=announce), show, True, _patience())
    except KeyboardInterrupt:
        raise Interrupted("The run was stopped, and nothing is left running.") from None
    finally:
        for notice in filter(None, notices + request):
            notice.update({"text/plain": ""}, raw=True)


@magics_class
class ClinicMagics(Magics):
    def __init__(self, shell: Any = None) -> None:
        super().__init__(shell)
        self._extensions: dict[str, str] = {}  # each module's source, by its name

    @cell_magic
    def answer(self, line: str, cell: str) -> None:
        """`%%answer EXERCISE-ID`: keep this cell as the answer that `check()` will run."""
        try:
            catalogue.load(SCREEN.folder)
            exercise = catalogue.find("".join(line.split()[:1]))
        except UnusableInput as error:
            raise UsageError(str(error)) from None
        if SCREEN.running.exercise != exercise.id:  # called as a function, from another cell
            SCREEN.begin(f"%%answer {exercise.id}\n{cell}", None)
        # nbgrader's Validate saves nothing, so it must judge the copy that would be handed in.
        if not exercise.project or os.environ.get(VALIDATING):
            print("Answer kept. Run the next cell to check it.")
            return
        with cases.briefly():
            packed, said = cases.renew(exercise, cell)
        text = f"%%answer {exercise.id}\n{packed}"
        self.shell.set_next_input(text, replace=True)
        SCREEN.rewrite(exercise, text)
        print(said)

    @cell_magic
    def extension(self, line: str, cell: str) -> None:
        """`%%extension NAME`: keep this cell as the source of the pybind11 module NAME."""
        name = line.strip()
        if not (name.isascii() and name.isidentifier()):
            raise UsageError("Give the module's name, as in its PYBIND11_MODULE: %%extension NAME")
        self._extensions[name] = "\n" + cell
        print(f"Source kept. `%%isolated python --extension {name}` builds it.")

    @magic_arguments()
    @argument("language", choices=[*programs.SUFFIXES, terminal.LANGUAGE])
    @argument(
        "--needs",
        action="append",
        default=[],
        choices=list(machine.NEEDS),
        help="do not run without this",
    )
    @argument(
        "--input",
        action="append",
        default=[],
        metavar="NAME",
        help="pass in one of the notebook's arrays",
    )
    @argument(
        "--extension",
        action="append",
        default=[],
        metavar="NAME",
        help="build the module of an extension cell, for this cell to import",
    )
    @argument(
        "--unguarded", action="store_true", help="use the ordinary allocator, as in production"
    )
    @argument(
        "--with-answers",
        metavar="PREFIX,...",
        help="first run your Python answers whose ids begin so; for sh, save them as files",
    )
    @argument("--project", metavar="NAME", help="for sh: run in your copy of this project")
    @argument("--seconds", type=float, help="the time limit")
    @cell_magic
    def isolated(self, line: str, cell: str) -> None:
        """Run this cell as a program of its own, so that no crash can reach the kernel."""
        options = parse_argstring(self.isolated, line)
        is_shell = options.language == terminal.LANGUAGE
        if options.project and not is_shell or options.input and is_shell:
            raise UsageError("--project is only for sh, and --input only for the other languages.")
        limits = programs.default_limits(options.language, options.needs)
        limits = terminal.LIMITS if is_shell else limits
        program = programs.Program(
            options.language,
            "\n" * _first_line() + cell,
            inputs={name: self._array(name) for name in options.input},
            needs=tuple(options.needs),
            guarded=not options.unguarded,
            cwd=Path.cwd(),
            prelude=SCREEN.programs(options.with_answers) if options.with_answers else {},
            limits=replace(limits, seconds=options.seconds or limits.seconds),
        )
        program = self._with_modules(program, options.extension)
        if is_shell:
            program = _in_project(program, options.project)
        with attended() as route:
            if os.environ.get(VALIDATING):  # only the checks count, so the runner is spared
                routed = Routed(run_here(program, route.execute))
            else:
                routed = route.run(program, whole_folder=bool(options.project))
        run = routed.value
        card = cards.of_run(run, program.source, routed.notes)
        if run.not_run and (recording := recordings.find(f"%%isolated {line}\n{cell}")):
            card += cards.of_recording(recording, bool(options.with_answers))
        display(card.bundle, raw=True, metadata={"memclinic": run.outcome} | _place(routed))

    def _with_modules(self, program: programs.Program, names: list[str]) -> programs.Program:
        """Add the named extensions. An answer that is a module is built too, and not run first."""
        for name in names:
            if name not in self._extensions:
                raise UsageError(f"--extension {name}: run the cell `%%extension {name}` first.")
        sources, prelude = {name: self._extensions[name] for name in names}, dict(program.prelude)
        for exercise in map(catalogue.find, program.prelude):
            if exercise.module:
                sources[exercise.module] = prelude.pop(exercise.id)
        if sources and program.language != "python":
            raise UsageError("Only a Python cell can import an extension.")
        return replace(program, prelude=prelude, extensions=programs.one_file_modules(sources))

    def _array(self, name: str) -> np.ndarray:
        value = self.shell.user_ns.get(name)
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise UsageError(
                f"--input {name}: the notebook has no NumPy array of that name. Run the cells above."
            )
        return value


def _in_project(program: programs.Program, name: str | None) -> programs.Program:
    try:
        folder = projects.prepare(name, Path.cwd(), program.prelude)
    except UnusableInput as error:
        raise UsageError(str(error)) from None
    return replace(program, cwd=folder, prelude={})


def _first_line() -> int:
    """The line on which the running cell's magic stands. IPython drops blank lines above it."""
    above, magic, _ = SCREEN.running.written.partition("%%isolated")
    return above.count("\n") + 1 if magic and not above.strip() else 1


def _before_a_cell(info: Any) -> None:
    SCREEN.begin(info.raw_cell, getattr(info, "cell_id", None))  # IPython 7 has no ids
    if exercise := catalogue.exercises().get(SCREEN.running.exercise or ""):
        attempts.remember(Path.cwd(), exercise, info.raw_cell)


def load_ipython_extension(shell: Any) -> None:
    shell.register_magics(ClinicMagics)
    shell.push({"check": check})
    SCREEN.saved_at, SCREEN.folder = notebook_path(shell), Path.cwd()
    with suppress(UnusableInput):  # the cells that need those files will say what is wrong
        catalogue.load(SCREEN.folder)
    if _before_a_cell not in shell.events.callbacks["pre_run_cell"]:
        shell.events.register("pre_run_cell", _before_a_cell)
