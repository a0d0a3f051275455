"""What this machine can run, in the terminal or in a notebook."""

from importlib import import_module

from memclinic.checks import canaries, catalogue
from memclinic.checks.exercise import Exercise
from memclinic.running import editions, machine, programs
from memclinic.running.build import builds, extensions


def _tried(need: str) -> machine.Finding:
    """A GPU or a TensorRT that is installed counts only once its canary has run."""
    found = machine.find(need)
    if not found.present or need not in editions.CANDIDATES:
        return found
    if need == editions.CPP and machine.lacking(["gpu", "nvcc"]):  # their own lines say so
        return found
    try:
        proved = canaries.prove(need, programs.run)
    except canaries.Unproved as error:
        return machine.Finding(False, found.detail, f"{canaries.UNPROVED}. {error}")
    return machine.Finding(True, f"{found.detail} (tried with version {proved.version})")


def rows() -> list[dict[str, object]]:
    findings = {need: _tried(need) for need in machine.NEEDS}
    return [
        {"need": need, "present": f.present, "detail": f.detail, "remedy": f.remedy}
        for need, f in findings.items()
    ]


def needs_for(exercise: Exercise) -> list[str]:
    """What it takes to check the exercise, whatever the answer."""
    if exercise.project:
        return sorted(exercise.needs, key=lambda need: need != "gpu")
    to_build, to_run = programs.needs_of(
        programs.Program(exercise.language, "", driver=exercise.driver, needs=exercise.needs)
    )
    return to_run + to_build


def lacks_for(exercise: Exercise) -> str | None:
    """The first thing that this machine lacks to check the exercise, such as "an NVIDIA GPU"."""
    finding = machine.first_unmet(needs_for(exercise))
    return finding.detail if finding else None


def can_run(exercise: Exercise) -> bool:
    return not lacks_for(exercise)


def _line(finding: machine.Finding) -> str:
    if finding.present:
        return f"yes  {finding.detail}"
    return f"no   {finding.detail}. {finding.remedy}"


def report() -> str:
    findings = {need: _tried(need) for need in machine.NEEDS}
    lines = list(dict.fromkeys(map(_line, findings.values())))  # without Linux, they are all alike
    every = catalogue.exercises().values()
    possible = [e for e in every if can_run(e) and all(findings[n].present for n in needs_for(e))]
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
