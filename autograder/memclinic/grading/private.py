"""The instructor's own checks: functions named check_* in private/EXERCISE-ID.py."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from memclinic.checks import catalogue
from memclinic.checks.exercise import Failure, Seen
from memclinic.errors import UnusableInput
from memclinic.text import read_source


def read(folder: Path) -> dict[str, str]:
    """Each exercise's file, as text that can be sent to a worker."""
    texts = {}
    for path in sorted(folder.glob("[!.]*.py")):
        if catalogue.is_unreleased(path.stem):
            continue
        try:
            catalogue.find(path.stem)
            texts[path.stem] = read_source(path)
            if not _checks(texts[path.stem]):
                raise UnusableInput("It defines no function whose name begins with check_.")
        except Exception as error:
            raise UnusableInput(f"{path}: {error}") from None
    return texts


def _checks(text: str) -> dict[str, Callable[[Seen], None]]:
    names: dict[str, Any] = {"__name__": "private"}
    exec(compile(text, "private checks", "exec"), names)
    return {name: f for name, f in names.items() if name.startswith("check_") and callable(f)}


def first_failure(text: str, seen: Seen) -> tuple[str, str] | None:
    """A check's name and message. Any other exception is the check's fault, and is raised."""
    for name, check in _checks(text).items():
        try:
            check(seen)
        except (Failure, AssertionError) as failure:
            return name, str(failure)
    return None
