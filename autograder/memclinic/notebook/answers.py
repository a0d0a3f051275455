"""Finds the answers in a notebook. A cell is known by its first line, never by its metadata."""

import json
import re
from pathlib import Path
from typing import Any

from memclinic.checks import catalogue
from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput

ANSWER = re.compile(r"\s*%%answer[ \t]+(\S+)[^\n]*")
CHECK = re.compile(r"""^check\(\s*["'](\S+?)["']\s*\)""", re.M)


def read_cells(path: Path) -> list[str]:
    """The text of a notebook file's code cells."""
    try:
        return code_cells(json.loads(path.read_bytes()))
    except OSError as error:
        raise UnusableInput(f"{path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UnusableInput(
            f"{path} is not a Jupyter notebook, or was only partly saved."
        ) from None


def code_cells(notebook: Any) -> list[str]:
    texts = ("".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code")
    return [re.sub(r"\r\n?", "\n", text) for text in texts]


def answers(cells: list[str]) -> dict[str, str]:
    """Each exercise's answer, with its line numbers kept. Of two cells, the later one counts."""
    found = filter(None, map(ANSWER.match, cells))
    return {match[1]: "\n" * match[0].count("\n") + match.string[match.end() :] for match in found}


def exercises_in(cells: list[str]) -> list[Exercise]:
    """Every exercise that the notebook answers or checks, in the course's order."""
    named = {*answers(cells), *(name for cell in cells for name in CHECK.findall(cell))}
    return [exercise for exercise in catalogue.exercises().values() if exercise.id in named]
