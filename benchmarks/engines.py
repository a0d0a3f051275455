"""How soon an answer that runs a TensorRT engine gets its verdict, once the check's engine is built."""

import itertools
import os
import sys
from functools import partial

from measure import finish, report, seconds
from memclinic.authoring import lessons
from memclinic.checks import canaries, catalogue
from memclinic.checks.exercise import Exercise
from memclinic.checks.judge import judge
from memclinic.running import machine, programs

TARGET_SECONDS = 5
LESSONS = ("13", "14")
_edits = itertools.count()


def verdict(exercise: Exercise, source: str) -> None:
    """Of text that no cache has seen, as after a learner's edit."""
    mark = "#" if exercise.language == "python" else "//"
    result = judge(exercise, f"{source}\n{mark} edit {os.getpid()} {next(_edits)}\n")
    assert result.status == "passed", result.message


def measure(exercise: Exercise) -> None:
    if missing := machine.lacking(exercise.needs):
        print(f"not run  {exercise.id}. {missing}")
        return
    work = partial(verdict, exercise, lessons.read(exercise.lesson).written[exercise.id].solution)
    first, warm = seconds(work, 1), seconds(work, 3)
    figures = f"{warm:.1f} s, against {first:.1f} s the first time (target {TARGET_SECONDS} s)"
    report(exercise.id, figures, warm <= TARGET_SECONDS)


if __name__ == "__main__":
    if missing := machine.lacking(["engine"]):
        sys.exit(f"Not run. {missing}")
    try:
        proved = canaries.prove("engine", programs.run)
    except canaries.Unproved as error:
        sys.exit(f"Not run. {error}")
    print(f"Lesson 13 uses {proved.edition.name}, version {proved.version}.")
    for exercise in catalogue.exercises().values():
        if exercise.id.startswith(tuple(sys.argv[1:]) or LESSONS) and exercise.needs:
            measure(exercise)
    finish()
