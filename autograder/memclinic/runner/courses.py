"""The course that a runner serves, as it stands now."""

import threading
from pathlib import Path

from memclinic.checks import limits
from memclinic.checks.exercise import Exercise
from memclinic.grading import cases, private, roster
from memclinic.grading.jobs import Job
from memclinic.grading.layout import CONFIG, Course
from memclinic.grading.submissions import Submission


class Served:
    """A new release, limit or seed counts from the next job on, with no restart."""

    def __init__(self, folder: Path) -> None:
        self._course, self._lock = Course(folder), threading.Lock()
        self._stamps = self._look()

    def refresh(self) -> None:
        with self._lock:
            if (stamps := self._look()) != self._stamps:
                self._course, self._stamps = Course(self._course.folder), stamps

    def graded_job(self, exercise: Exercise, source: str, student: str) -> Job:
        """As `grade` would make it. The student may go by any name that the roster has for them."""
        course, owner = self._course, None
        if exercise.project:
            named = [p.id for p in roster.load(course) if student.casefold() in p.aliases]
            student = named[0] if len(named) == 1 else student
            work = Submission(student, exercise.lesson, {}, {}, [], None, False)
            owner = cases.owner_of(course, work, source)
        checks = private.read(course.private).get(exercise.id, "")
        with self._lock:  # the seed is made on first use
            return Job.of(exercise, source, course.seed, checks, owner)

    def _look(self) -> dict[Path, tuple[int, int]]:
        course = self._course
        files = [course.folder / CONFIG, course.folder / limits.FILE, course.state / "course.json"]
        files += course.release.glob("*/*.ipynb")
        return {f: (f.stat().st_mtime_ns, f.stat().st_size) for f in files if f.exists()}
