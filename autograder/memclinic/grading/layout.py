"""Where things are in a course folder, as its nbgrader_config.py has it."""

import fcntl
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from traitlets.config.loader import PyFileConfigLoader

from memclinic import storage
from memclinic.checks import catalogue, own
from memclinic.errors import UnusableInput
from memclinic.notebook.cells import Cell, cells_of
from memclinic.text import read_source

CONFIG = "nbgrader_config.py"
STRUCTURE = "{nbgrader_step}/{student_id}/{assignment_id}"
COURSE_CODE = re.compile(r"""^COURSE *= *["']([^"'\n]*)["']""", re.M)


class Course:
    def __init__(self, folder: Path, config: Any = None) -> None:
        self.folder = folder.resolve()
        self.config = _read_config(self.folder) if config is None else config
        self.places = CourseDirectory(config=self.config, root=str(self.folder))
        if self.places.directory_structure != STRUCTURE:
            raise UnusableInput(f"CourseDirectory.directory_structure must be {STRUCTURE}.")
        self.source, self.release, self.submitted, self.autograded, self.feedback = (
            self.folder / getattr(self.places, f"{step}_directory")
            for step in ("source", "release", "submitted", "autograded", "feedback")
        )
        self.private = self.folder / "private"
        self.state = self.folder / storage.FOLDER
        self.outcomes = self.state / "outcomes"
        self._templates: dict[str, Any] = {}
        self.load_exercises({})

    def load_exercises(self, drafts: Mapping[str, Path]) -> None:
        """Make the catalogue this course's. Its own lessons count as last released, except `drafts`."""
        folders = (sorted(root.glob(f"{own.LESSON}/")) for root in (self.source, self.release))
        found = (own.handed_out(folder) for each in folders for folder in each)
        released = {name: path for each in found for name, path in each.items()}
        catalogue.load(self.folder, released | dict(drafts))

    def released(self) -> list[str]:
        return [name for name in catalogue.lessons() if (self.release / name).is_dir()]

    def lessons(self, wanted: list[str] | None = None) -> list[str]:
        """The lessons to work on. One that has submissions and no release is an error."""
        released, known = self.released(), catalogue.lessons(wanted)
        # An own lesson is not in the catalogue once both its source and its release are gone.
        written = [] if wanted else own.authored(self.folder)
        for name in (name for name in (*known, *written) if name not in released):
            repair = f"`memclinic course DIR --lessons {name[:2]}`"
            if self.students(name) or any(self.autograded.glob(f"*/{name}/")):
                raise UnusableInput(
                    f"{name} has submissions, but {self.release / name} is missing. "
                    f"{repair} makes it, and keeps all marks."
                )
            if wanted:
                raise UnusableInput(f"This course lacks {name}. Add it with {repair}.")
        return [name for name in known if name in released]

    def students(self, lesson: str) -> list[str]:
        """Those who have handed in the lesson."""
        excluded = self.places.student_id_exclude.split(",")
        names = (path.parent.name for path in self.submitted.glob(f"*/{lesson}/"))
        return sorted(name for name in names if name not in excluded and not name.startswith("."))

    def template(self, lesson: str) -> Any:
        """The instructor's copy of a lesson, as the gradebook knows it. Do not change it."""
        if lesson not in self._templates:
            path = self.release / lesson / f"{lesson}.ipynb"
            try:
                self._templates[lesson] = nbformat.read(path, 4)
            except (OSError, ValueError):
                raise UnusableInput(
                    f"Cannot read {path}. Run `nbgrader generate_assignment {lesson} --force`."
                ) from None
        return self._templates[lesson]

    def forget(self, lesson: str) -> None:
        """Its release has been made again."""
        self._templates.pop(lesson, None)

    def blanks(self, lesson: str) -> list[Cell]:
        """The cells of the instructor's copy that students fill in."""
        return [cell for cell in cells_of(self.template(lesson)) if cell.is_solution]

    def code(self, lesson: str) -> str:
        """What the students' notebooks draw their cases with. It outlives a change of the seed."""
        for cell in cells_of(self.template(lesson)):
            if cell.is_code and (found := COURSE_CODE.search(cell.written)):
                return found[1].strip()
        raise UnusableInput(
            f'The release of {lesson} has lost its line COURSE = "...", from which each '
            "student's case follows. Put it back as the students have it."
        )

    @cached_property
    def seed(self) -> int:
        """The secret from which the checks' inputs are drawn."""
        path = self.state / "course.json"
        if not path.exists():
            self.state.mkdir(mode=0o700, exist_ok=True)
            storage.save(path, seed=secrets.randbits(64))
        seed = (storage.load(path, "seed") or {})["seed"]
        if not isinstance(seed, int) or seed < 0:
            raise UnusableInput(f"{path}: the seed must be a whole number, 0 or more.")
        return seed

    def gradebook(self) -> Any:
        path = self.folder / "gradebook.db"
        is_new = not path.exists()
        try:
            return Gradebook(self.places.db_url, self.places.course_id)
        except BaseException:
            if is_new:  # nbgrader would never finish one that it has half made
                path.unlink(missing_ok=True)
            raise

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.state.mkdir(mode=0o700, exist_ok=True)
        with open(self.state / "lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UnusableInput(
                    f"Another command, such as `grade`, is at work in {self.folder}. Wait for it."
                ) from None
            yield


def _read_config(folder: Path) -> Any:
    if not (folder / CONFIG).is_file() or "memclinic" not in read_source(folder / CONFIG):
        raise UnusableInput(f"{folder} is not a course. Make one with `memclinic course`.")
    try:
        return PyFileConfigLoader(CONFIG, str(folder)).load_config()
    except Exception as error:
        raise UnusableInput(f"{folder / CONFIG}: {type(error).__name__}: {error}") from None
