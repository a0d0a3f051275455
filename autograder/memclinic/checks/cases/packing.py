"""A project's source files as the text of one answer cell, so that a notebook alone carries them."""

import json
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from memclinic.checks.cases.bank import Files
from memclinic.checks.cases.drawing import Owner
from memclinic.errors import UnusableInput

SOURCES = (".py", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inl", ".cu", ".cuh")
MOST_FILES, MOST_CHARACTERS, LONGEST_PATH = 60, 80_000, 200
LIMIT = f"A case may have {MOST_FILES} source files, of {MOST_CHARACTERS:,} characters in all."
NOTE = "# A copy of your project, for handing in. Edit the files, and run this cell to renew it."
AGAIN = "Run the cell again, where the project's folder is, and save the notebook."


@dataclass(frozen=True)
class Packed:
    owner: Owner  # as the learner gave it, which a grader does not trust
    files: Files


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in SOURCES


def sources(files: Files) -> Files:
    """What is judged. The learner's build files are never run."""
    return {path: text for path, text in files.items() if is_source(path)}


def is_too_large(files: Files) -> bool:
    """Characters count as they are packed, with escapes."""
    return len(files) > MOST_FILES or len(json.dumps(files, ensure_ascii=False)) > MOST_CHARACTERS


def pack(packed: Packed) -> str:
    """JSON, with a line for each file."""
    owner, files = packed.owner, dict(sorted(packed.files.items()))
    fields = {"format": 1, "student": owner.student, "course": owner.course, "files": files}
    return f"{NOTE}\n{json.dumps(fields, indent=0, ensure_ascii=False)}"


def unpack(text: str) -> Packed | None:
    """None for a cell that holds only comments, as the starter does."""
    rest = "\n".join(line for line in text.split("\n") if not line.startswith("#")).strip()
    if not rest:
        return None
    try:
        fields = json.loads(rest)
        if fields["format"] != 1:
            raise UnusableInput("A newer memclinic packed this project. Upgrade this one.")
        student, course, files = fields["student"], fields["course"], fields["files"]
        if not all(isinstance(each, str) for each in (student, course, *files.values())):
            raise ValueError
        "".join([student, course, *files.values()]).encode()  # JSON can spell half a character
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UnusableInput(
            f"The copy of the project in the answer cell is damaged. {AGAIN}"
        ) from None
    if is_too_large(files):
        raise UnusableInput(f"The project is too large. {LIMIT}")
    for path in files:
        if not is_plain(path) or any(other.startswith(f"{path}/") for other in files):
            raise UnusableInput(f"A project cannot hold a file called {path[:LONGEST_PATH]!r}.")
    return Packed(Owner(student, course), files)


def is_plain(path: str) -> bool:
    """A source file inside the project, whose name no compiler would take for an option."""
    parts_are_plain = all(re.fullmatch(r"[^.@\-\\\"][^\\\"]*", part) for part in path.split("/"))
    fits = path.isprintable() and len(path.encode()) <= LONGEST_PATH
    return fits and parts_are_plain and is_source(path)
