"""Looks for holes in the checks: a mechanically changed solution should not pass."""

import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from memclinic.authoring import lessons
from memclinic.authoring.mutations import mutants
from memclinic.authoring.proofs import Proof, unjudged
from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise
from memclinic.checks.judge import judge
from memclinic.errors import UnusableInput


def plan(names: list[str], sources: Path = lessons.SOURCES) -> list[Callable[[], Proof]]:
    work: list[Callable[[], Proof]] = []
    for name in names:
        excuses = harmless(name, sources)
        for exercise_id, written in lessons.read(name, sources).written.items():
            if catalogue.find(exercise_id).project:  # its bugs are its mutants
                continue
            work += _cases(
                catalogue.find(exercise_id), written.solution, excuses.get(exercise_id, {})
            )
    return work


def harmless(lesson: str, sources: Path = lessons.SOURCES) -> dict[str, dict[str, str]]:
    """By exercise and mutant, why it is right that the mutant passes."""
    path = sources / lesson / "harmless.toml"
    try:
        return tomllib.loads(path.read_text()) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise UnusableInput(f"{path}: {error}") from None


def _cases(exercise: Exercise, solution: str, excuses: dict[str, str]) -> list[Callable[[], Proof]]:
    verdict = judge(exercise, solution)
    if verdict.status != "passed":  # then no mutant's failure would mean anything
        proof = unjudged(verdict, "mutants") or Proof(
            exercise.id, "solution", "failed", verdict.message
        )
        return [lambda: proof]
    changed = mutants(exercise.language, solution, verdict.run.values.get("first launch", ()))
    stale = "harmless.toml names it, but the solution has no such mutant."
    return [
        *(
            partial(_prove, exercise, name, text, excuses.get(name))
            for name, text in changed.items()
        ),
        *(
            partial(Proof, exercise.id, name, "failed", stale)
            for name in excuses
            if name not in changed
        ),
    ]


def _prove(exercise: Exercise, name: str, source: str, excuse: str | None) -> Proof:
    verdict = judge(exercise, source)
    if proof := unjudged(verdict, name):
        return proof
    if verdict.status == "failed" and excuse:
        return Proof(
            exercise.id, name, "failed", f"It is listed as harmless, but fails. {verdict.message}"
        )
    if verdict.status == "failed":
        return Proof(exercise.id, name, "passed", f"Caught. {verdict.message}")
    if excuse:
        return Proof(exercise.id, name, "passed", f"Harmless. {excuse}")
    return Proof(exercise.id, name, "failed", "It still passes.")
