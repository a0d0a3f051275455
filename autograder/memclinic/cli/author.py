"""The commands of the course's authors and presenters. Except on a course's own exercises, they need a checkout."""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from memclinic import resources
from memclinic.cli.output import Json, print_rows, tracked
from memclinic.errors import UnusableInput


def build() -> None:
    """Regenerate notebooks/ and solutions/ from solutions/source/."""
    from memclinic.authoring.build import build

    changed = build()
    print(
        "\n".join(f"Wrote {path.relative_to(resources.ROOT)}" for path in changed) or "Up to date."
    )


def verify(
    wanted: Annotated[list[str] | None, Argument(metavar="[DIR] [LESSON]...")] = None,
    require: Annotated[
        list[str] | None,
        Option(help="Fail without this need, such as compiler. With gpu, every case must run."),
    ] = None,
    record: Annotated[
        bool, Option("--record", help="Keep the outputs in solutions/. Needs a GPU.")
    ] = False,
    mutants: Annotated[
        bool,
        Option(
            "--mutants", help="Instead, list mechanical changes to the solutions that still pass."
        ),
    ] = False,
    only: Annotated[
        str | None,
        Option(metavar="PROJECT[/BUG]", help="Prove one project of lesson 18, or one of its bugs."),
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Cases at once. By default, one a core.")
    ] = None,
    runner: Annotated[
        bool, Option("--runner", help="Send what this machine cannot run to your runner.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Prove each exercise against its right and wrong answers, and run each notebook.

    Given a course folder DIR, it proves that course's own exercises. So it does when run among them.
    """
    from memclinic import doctor
    from memclinic.authoring import cases, lessons, proofs, verify
    from memclinic.authoring.build import build
    from memclinic.authoring.mutants import plan as plan_mutants
    from memclinic.running import machine

    required, sources = list(require or []), lessons.SOURCES
    as_graded: list[Any] = []
    folder, wanted = _course_among(wanted or [])
    if folder:
        if only or record:
            raise UnusableInput("--only and --record are not for a course's own exercises.")
        sources, names, as_graded = _own_lessons(folder, wanted)
    else:
        lessons.source_names()
        names = [] if only else resources.lesson_names(wanted)
    if only and (record or mutants):
        raise UnusableInput("--only proves cases alone, so it goes without --record and --mutants.")
    if record and mutants:
        raise UnusableInput("--mutants runs no notebook, so it has nothing to --record.")
    if runner and (record or mutants or required):
        raise UnusableInput(
            "--record, --mutants and --require are about this machine, not --runner."
        )
    place = machine.hardware() + _choose_runner(runner)
    if record:
        required.append("gpu")
    if unknown := set(required) - set(machine.NEEDS):
        raise UnusableInput(
            f"Cannot require {unknown.pop()!r}. The needs: {', '.join(machine.NEEDS)}."
        )
    if missing := machine.lacking(required):
        print(f"Not run, which --require makes a failure. {missing}", file=sys.stderr)
        if as_json:
            print_rows([asdict(proofs.Proof("machine", "requirements", "failed", missing))], True)
        raise Exit(1)
    if only:
        work = cases.plan(*only.split("/", 1))
    else:
        if not folder:
            doctor.warm()
        work = (
            plan_mutants(names, sources)
            if mutants
            else verify.plan(names, record=record, sources=sources) + as_graded
        )
    print(f"Verifying {len(work)} cases on: {place}", file=sys.stderr)
    done, any_bad = [], False
    for proof in tracked(proofs.prove(work, jobs), "Verifying", len(work)):
        done.append(proof)
        if proof.is_bad(required):
            any_bad = True
            print(f"{proof.subject}, {proof.case}\n  {proof.message}", file=sys.stderr, flush=True)
    if record and not any_bad:
        verify.retime(names)
        build()  # for the recordings that learners without a GPU are shown
    if as_json:
        print_rows([asdict(proof) for proof in done], as_json)
    counts = map([proof.verdict for proof in done].count, ("passed", "failed", "not_run"))
    print(
        "{} passed, {} failed, {} not run".format(*counts),
        file=sys.stderr if as_json else sys.stdout,
    )
    raise Exit(int(any_bad))


def _choose_runner(is_wanted: bool) -> str:
    """Unless a runner is wanted, this process and its kernels have none. Returns a word on it."""
    from memclinic.checks.remote import connections
    from memclinic.checks.remote.routing import Route

    if not is_wanted:
        os.environ[connections.RUNNER] = connections.NONE
        return ""
    if not (route := Route()).about or not route.connection:
        raise UnusableInput(" ".join(route.troubles) or "--runner needs `memclinic connect URL`.")
    return f", and the runner at {route.connection.url}: {route.about.hardware}"


def _course_among(words: list[str]) -> tuple[Path | None, list[str]]:
    """The course folder that the first word names or that the terminal is in, and the other words."""

    def is_course(folder: Path) -> bool:
        return (folder / resources.NBGRADER_CONFIG.name).is_file()

    if words and is_course(Path(words[0])):
        return Path(words[0]), words[1:]
    if any(Path(word).stem.zfill(2)[:2] < "50" for word in words):  # one of our lessons
        return None, words
    around = filter(is_course, (Path(), *Path.cwd().parents))
    return next((folder for folder in around if (folder / "exercises").is_dir()), None), words


def _own_lessons(folder: Path, wanted: list[str]) -> tuple[Path, list[str], list[Any]]:
    """Where their sources are, their names, and the proofs that only a course can make."""
    from memclinic.checks import own
    from memclinic.grading import rehearsal
    from memclinic.grading.layout import Course

    course = Course(folder)
    if not (authored := own.authored(course.folder)):
        raise UnusableInput(f"{folder} has no exercise of its own. Start one with `memclinic new`.")
    names = own.lesson_names(course.folder, wanted) if wanted else list(authored)
    if ours := [name for name in names if name not in authored]:
        raise UnusableInput(f"{ours[0]} is not one of this course's own: {', '.join(authored)}.")
    course.load_exercises({name: authored[name] for name in names})
    return course.folder / own.AUTHORED, names, rehearsal.plan(course, names)


def workshop(
    folder: Annotated[Path, Argument(metavar="DIR")],
    plan: Annotated[str, Option(help="90min, half-day, full-day, bug-hunt or at-work.")] = "90min",
    html: Annotated[
        bool, Option(help="Also make the slides as HTML files, which runs each starter.")
    ] = True,
    restore: Annotated[
        bool,
        Option("--restore", help="After a rehearsal, put DIR's slides back as they were made."),
    ] = False,
) -> None:
    """Make the attendees' notebooks, and the presenter's slides and run sheet."""
    from memclinic.authoring.workshop import kit, rehearsal

    if restore:
        for path in rehearsal.restore(folder):
            print(f"The notebook that you edited is kept in {path}.")
        print("The slides are as they were made. If JupyterLab is open, reload its page.")
        return
    kit.make(folder, plan, html=html, progress=lambda names: tracked(names, "Making HTML slides"))
    print(f"Hand out {folder / 'attendees'}. Your run sheet is {folder / 'presenter/schedule.md'}.")
    print(f"Before the day: memclinic doctor --warm, then memclinic lab {folder / 'presenter'}")
