"""What it takes to check an exercise, and what of that this machine lacks."""

from memclinic.checks.exercise import Exercise
from memclinic.checks.shipping import driver_of
from memclinic.running import machine, programs


def needs_for(exercise: Exercise) -> list[str]:
    """What it takes to check the exercise, whatever the answer."""
    if exercise.project:
        return sorted(exercise.needs, key=lambda need: need != "gpu")
    to_build, to_run = programs.needs_of(
        programs.Program(exercise.language, "", driver=driver_of(exercise), needs=exercise.needs)
    )
    return to_run + to_build


def lacks_for(exercise: Exercise) -> str | None:
    """The first thing that this machine lacks to check the exercise, such as "an NVIDIA GPU"."""
    finding = machine.first_unmet(needs_for(exercise))
    return finding.detail if finding else None
