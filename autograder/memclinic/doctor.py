"""What this machine can run, in the terminal or in a notebook."""

from importlib import import_module

from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise
from memclinic.running import machine, programs
from memclinic.running.build import builds, extensions


def rows() -> list[dict[str, object]]:
    findings = {need: machine.find(need) for need in machine.NEEDS}
    return [
        {"need": need, "present": f.present, "detail": f.detail, "remedy": f.remedy}
        for need, f in findings.items()
    ]


def needs_for(exercise: Exercise) -> list[str]:
    """What it takes to check the exercise, whatever the answer."""
    to_build, to_run = programs.needs_of(
        programs.Program(exercise.language, "", driver=exercise.driver, needs=exercise.needs)
    )
    return to_run + to_build


def lacks_for(exercise: Exercise) -> str | None:
    """The first thing that this machine lacks to check the exercise, such as "an NVIDIA GPU"."""
    return next((f.detail for f in map(machine.find, needs_for(exercise)) if not f.present), None)


def can_run(exercise: Exercise) -> bool:
    return not lacks_for(exercise)


def _line(finding: machine.Finding) -> str:
    if finding.present:
        return f"yes  {finding.detail}"
    return f"no   {finding.detail}. {finding.remedy}"


def report() -> str:
    lines = [_line(machine.find(need)) for need in machine.NEEDS]
    every = catalogue.exercises().values()
    possible = list(filter(can_run, every))
    points = f"{sum(e.points for e in possible)} of {sum(e.points for e in every)} points"
    return "\n".join(
        [
            *lines,
            "",
            f"This machine can check {len(possible)} of {len(every)} exercises, worth {points}.",
        ]
    )


def warm() -> None:
    """Do the slow, one-time builds now."""
    import_module("matplotlib.font_manager")  # which lists the machine's fonts on first use
    if not machine.lacking(["compiler"]):
        builds.warm()
    if not machine.lacking(["compiler", "pybind11"]):
        extensions.prepare()
