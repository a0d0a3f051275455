"""The commands of the course's authors and presenters, which need a checkout."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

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
    wanted: Annotated[list[str] | None, Argument(metavar="[LESSON]...")] = None,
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
    as_json: Json = False,
) -> None:
    """Prove each exercise against its right and wrong answers, and run each notebook."""
    from memclinic import doctor
    from memclinic.authoring import cases, lessons, proofs, verify
    from memclinic.authoring.build import build
    from memclinic.authoring.mutants import plan as plan_mutants
    from memclinic.running import machine

    lessons.source_names()
    names, required = [] if only else resources.lesson_names(wanted), list(require or [])
    if only and (record or mutants):
        raise UnusableInput("--only proves cases alone, so it goes without --record and --mutants.")
    if record and mutants:
        raise UnusableInput("--mutants runs no notebook, so it has nothing to --record.")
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
        doctor.warm()
        work = plan_mutants(names) if mutants else verify.plan(names, record=record)
    print(f"Verifying {len(work)} cases on: {machine.hardware()}", file=sys.stderr)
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


def workshop(
    folder: Annotated[Path, Argument(metavar="DIR")],
    plan: Annotated[str, Option(help="90min, half-day or full-day.")] = "90min",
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
