"""The time and memory that a course allows its answers, from its limits.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput
from memclinic.running import editions
from memclinic.text import read_source

FILE = "limits.toml"
GPU = "gpu"  # the table for exercises that start CUDA or TensorRT, which alone takes gigabytes
# With less memory, a Python that has imported torch cannot run even a right answer.
RANGES = {"seconds": (1, 600), "megabytes": (400, 64_000)}


def validate(seconds: object, megabytes: object) -> None:
    for (name, (least, most)), value in zip(RANGES.items(), (seconds, megabytes), strict=True):
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if value is not None and not (is_number and least <= value <= most):  # type: ignore[operator]
            raise UnusableInput(f"{name} must be a number from {least} to {most}, not {value!r}.")


def applied(
    path: Path, exercises: Mapping[str, Exercise], others: set[str] | None
) -> dict[str, Exercise]:
    """The exercises with the file's limits. It may also name `others`, or with None, any at all."""
    if not path.exists():
        return dict(exercises)
    try:
        tables = _tables(tomllib.loads(read_source(path)))
        if others is not None and (unknown := tables.keys() - {"", GPU, *exercises, *others}):
            raise UnusableInput(f"There is no exercise {min(unknown)!r}.")
    except (tomllib.TOMLDecodeError, UnusableInput, OSError) as error:
        raise UnusableInput(f"{path}: {error}") from None
    return {name: _limited(exercise, tables) for name, exercise in exercises.items()}


def _tables(content: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By the name of each, in lower case. The settings above the first table have the name ""."""
    tables = {name.lower(): value for name, value in content.items() if isinstance(value, dict)}
    tables[""] = {name: value for name, value in content.items() if not isinstance(value, dict)}
    tables = {name: {k.lower(): v for k, v in table.items()} for name, table in tables.items()}
    for table in tables.values():
        if unknown := table.keys() - RANGES.keys():
            raise UnusableInput(f"The limits are {' and '.join(RANGES)}, not {min(unknown)!r}.")
        validate(*map(table.get, RANGES))
    return tables


def _limited(exercise: Exercise, tables: dict[str, dict[str, Any]]) -> Exercise:
    heavy = exercise.language == "cuda" or editions.CANDIDATES.keys() & exercise.needs
    own = {name: value for name in RANGES if (value := getattr(exercise, name))}
    return replace(
        exercise, **tables.get(GPU if heavy else "", {}) | own | tables.get(exercise.id, {})
    )
