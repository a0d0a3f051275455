"""Where the course's files are: in the checkout, or bundled in an installed wheel."""

import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memclinic.errors import UnusableInput

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[1] if PACKAGE.parent.name == "autograder" else PACKAGE / "bundled"
NOTEBOOKS = ROOT / "notebooks"
RECORDINGS = NOTEBOOKS / "recordings.json"
DOCS = ROOT / "docs"
DATA = ROOT / "data"
SOLUTIONS = ROOT / "solutions"
NBGRADER_CONFIG = ROOT / "autograder" / "nbgrader_config.py"


def data_path(name: str) -> str:
    """The path of one of the course's data files, as a string because OpenCV wants one."""
    if not (DATA / name).is_file():
        known = ", ".join(sorted(path.name for path in DATA.iterdir() if path.is_file()))
        raise FileNotFoundError(f"The course has no data file {name!r}. It has: {known}")
    path = str(DATA / name)
    if platform.system() == "Windows" and not path.isascii():
        # There OpenCV opens only ASCII paths. A relative one leaves out the user's name.
        with suppress(ValueError):  # it is on another drive
            return os.path.relpath(path)
    return path


def is_the_courses_own(folder: Path) -> bool:
    """Whether the folder holds the course's generated notebooks, where no learner's work belongs."""
    return folder.resolve() in (NOTEBOOKS, SOLUTIONS)


def lesson_names(wanted: list[str] | None = None, added: Iterable[str] = ()) -> list[str]:
    """The lessons' notebook stems, in order. `wanted` may hold stems or numbers, such as 3 or 03."""
    names = sorted([*(path.stem for path in NOTEBOOKS.glob("[0-9][0-9]_*.ipynb")), *added])
    chosen = set()
    for word in wanted or names:
        stem = Path(word.strip()).stem
        matches = [name for name in names if stem == name or stem.zfill(2) == name[:2]]
        if not stem or not matches:
            raise UnusableInput(f"There is no lesson {word!r}. The lessons: {', '.join(names)}.")
        chosen.update(matches)
    return sorted(chosen)
