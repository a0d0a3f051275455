"""Reads the cells of a notebook that may have been through any editor."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from memclinic.errors import UnusableInput
from memclinic.text import decode

MOST_MEGABYTES = 100
MOST_CELLS = 10_000
# Read into Python, an empty list takes twenty times the room that it has in the file.
MOST_CONTAINERS, MOST_VALUES = 2_000_000, 10_000_000
ANSWER = re.compile(r"\s*%%answer[ \t]+(\S+)[^\n]*")
CHECK = re.compile(r"""^check\(\s*["'](\S+?)["']\s*\)""", re.M)
FENCED = re.compile(r"```[\w+]*\n(.*)\n```", re.S)
COMMENTS_ABOVE = re.compile(r"(?:[ \t]*+(?:(?:#|//)[^\n]*+)?\n){1,20}+(?=[ \t]*%%answer)")


@dataclass(frozen=True)
class Cell:
    written: str  # as its author has it
    is_code: bool = True
    names: tuple[str, ...] = ()  # the ids that editors have left on it, nbgrader's first
    is_solution: bool = False  # nbgrader's mark on a cell that a student is to fill in
    index: int = 0  # its place in the notebook
    points: float | None = None  # what nbgrader gives for it

    @cached_property
    def text(self) -> str:
        """Without what hides an `%%answer` line: a Markdown fence, or Colab's `# @title`."""
        text = self.written
        if (fenced := FENCED.fullmatch(text.strip())) and ANSWER.match(fenced[1]):
            text = fenced[1]
        if comments := COMMENTS_ABOVE.match(text):
            text = "\n" * comments[0].count("\n") + text[comments.end() :]
        return text

    @property
    def exercise(self) -> str | None:
        """The id on its `%%answer` line."""
        match = ANSWER.match(self.text)
        return match[1] if match else None

    @property
    def program(self) -> str:
        """What follows its `%%answer` line, on the lines where it stands in the cell."""
        match = ANSWER.match(self.text)
        return "\n" * match[0].count("\n") + self.text[match.end() :] if match else self.text

    @property
    def checks(self) -> list[str]:
        return CHECK.findall(self.written) if self.is_code else []


def read(path: Path) -> Any:
    """A notebook file's JSON."""
    try:
        if path.stat().st_size > MOST_MEGABYTES << 20:
            raise UnusableInput(f"it is over {MOST_MEGABYTES} MB")
        return parse(path.read_bytes())
    except OSError as error:
        raise UnusableInput(f"{path}: {error.strerror}.") from None
    except UnusableInput as cause:
        raise UnusableInput(f"{path} cannot be read: {cause}.") from None


def parse(content: bytes) -> Any:
    """Raises UnusableInput with the cause, for the caller to put after the file's name."""
    text = decode(content).strip()
    if not text:
        raise UnusableInput("it is empty")
    if text.count("[") + text.count("{") > MOST_CONTAINERS or text.count(",") > MOST_VALUES:
        raise UnusableInput("it holds millions of values. Clear its outputs, and save it again")
    try:
        notebook = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        if text.startswith("{"):
            raise UnusableInput("it is damaged, or was only partly saved") from None
        raise UnusableInput("it is not a Jupyter notebook") from None
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise UnusableInput("it is JSON, but not a Jupyter notebook")
    if len(notebook["cells"]) > MOST_CELLS:
        raise UnusableInput(f"it has over {MOST_CELLS:,} cells")
    return notebook


def cells_of(notebook: Any) -> list[Cell]:
    numbered = enumerate(notebook["cells"])
    return [_cell(cell, index) for index, cell in numbered if isinstance(cell, dict)]


def field(value: Any, *keys: str) -> Any:
    """What lies under the keys, or None. A notebook's metadata can have any shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _cell(cell: dict[str, Any], index: int) -> Cell:
    source = cell.get("source")
    parts = source if isinstance(source, list) else [source]
    text = "".join(part for part in parts if isinstance(part, str))
    text = re.sub(r"\r+\n?", "\n", text.encode(errors="replace").decode()).removeprefix("\ufeff")
    marks = field(cell, "metadata", "nbgrader")
    ids = (field(marks, "grade_id"), field(cell, "metadata", "id"), cell.get("id"))
    names = tuple(name for name in ids if isinstance(name, str))
    is_solution = bool(field(marks, "solution") and field(marks, "grade_id"))
    points = field(marks, "points")
    points = points if type(points) in (int, float) and 0 <= points < 1e9 else None
    return Cell(text, cell.get("cell_type") == "code", names, is_solution, index, points)
