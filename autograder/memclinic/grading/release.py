"""Makes release/LESSON from source/LESSON, and updates the gradebook: all of it, or nothing."""

import shutil
from contextlib import chdir
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbconvert.exporters import NotebookExporter
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.utils import find_all_files, is_grade, is_task

from memclinic import storage
from memclinic.checks import catalogue
from memclinic.errors import RunnerFault, UnusableInput
from memclinic.grading import faults, history, registration
from memclinic.grading.layout import Course
from memclinic.notebook import cases, cells, projects


def generate(course: Course, lesson: str, to_gradebook: bool = True) -> list[str]:
    """Returns what the instructor should know."""
    source, target = course.source / lesson, course.release / lesson
    converter = GenerateAssignment(course.places, config=course.config)
    notes: list[str] = []
    with course.locked():
        paths = sorted(source.glob("[!.]*.ipynb"))
        notebooks = {path.stem: _for_students(path, converter, notes) for path in paths}
        graded = {name: each for name, each in notebooks.items() if _has_points(each)}
        if lesson in notebooks and (others := graded.keys() - {lesson}):
            raise UnusableInput(
                f"{source / min(others)}.ipynb has cells with points, and only {lesson}.ipynb is "
                "graded. Move it out of that folder."
            )
        graded |= {lesson: notebooks[lesson]} if lesson in notebooks else {}
        course.release.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=course.release) as scratch:
            draft = Path(scratch, "new")
            _write(draft, notebooks, _other_files(course, lesson), source)
            _set_permissions(draft, converter)
            history.remember(course, lesson)
            if to_gradebook:
                with course.gradebook() as gradebook:
                    changes = registration.update(course, gradebook, lesson, graded)
                    gradebook.db.commit()
                notes += changes + ["Run `memclinic grade` to update the scores."] * bool(changes)
            if target.exists():
                target.rename(Path(scratch, "old"))
            draft.rename(target)
        course.forget(lesson)
    return notes


def _for_students(path: Path, converter: Any, notes: list[str]) -> Any:
    cells.read(path)  # for its account of a file that is damaged
    names = {"assignment": path.parent.name, "notebook": path.stem, "student": "."}
    resources = {"nbgrader": names | {"db_url": converter.coursedir.db_url}, "notes": notes}
    exporter = NotebookExporter(config=converter.config)
    for step in converter.preprocessors:
        exporter.register_preprocessor(step)
    try:
        with chdir(converter.coursedir.root):  # where nbgrader looks for a header
            text, found = exporter.from_filename(str(path), resources=resources)
    except (OSError, RunnerFault):
        raise
    except Exception as error:  # nbgrader and nbformat raise many kinds for a faulty notebook
        cause = error.__context__ or error
        raise UnusableInput(
            f"{path}: {' '.join(getattr(cause, 'message', str(cause)).split())}"
        ) from None
    notes[:] = found["notes"]
    return nbformat.reads(text, 4)


def _has_points(notebook: Any) -> bool:
    return any(is_grade(cell) or is_task(cell) for cell in notebook.cells)


def _other_files(course: Course, lesson: str) -> list[Path]:
    """Trying a lesson in source/ leaves the answers in files, and so does exporting it."""
    source = course.source / lesson
    made = [f"{lesson}.*", "attempts", cases.FOLDER, *projects.names()]
    made += [f"{name}.*" for name in catalogue.exercises()]
    found = map(Path, find_all_files(str(source), [*course.places.ignore, "*.ipynb", ".*", "*~"]))
    tops = {path: path.relative_to(source).parts[0] for path in found}
    return [path for path, top in tops.items() if not any(fnmatch(top, each) for each in made)]


def withheld(course: Course, lesson: str) -> list[Path]:
    """The other files in a lesson's source that students do not get, by their paths in it."""
    source = course.source / lesson
    found = set(map(Path, find_all_files(str(source), ["*.ipynb"])))
    return [path.relative_to(source) for path in found - set(_other_files(course, lesson))]


def _write(draft: Path, notebooks: dict[str, Any], files: list[Path], source: Path) -> None:
    for name, notebook in notebooks.items():
        storage.write(draft / f"{name}.ipynb", nbformat.writes(notebook) + "\n")
    for path in files:
        (copy := draft / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def _set_permissions(draft: Path, converter: Any) -> None:
    for path in (draft, *draft.rglob("*")):
        if path.is_file():
            path.chmod(int(str(converter.permissions), 8))
        elif converter.coursedir.groupshared:
            path.chmod(path.stat().st_mode | 0o2770)


class AllOrNothing(NotebookExporter):
    """Sends `nbgrader generate_assignment` and Formgrader's button to `generate`.

    nbgrader deletes the release before it calls any hook or preprocessor, and again if one fails.
    The exporter is the only part that it takes from the settings before that.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parent.convert_notebooks = partial(_generate_each, self.parent)


def _generate_each(converter: Any) -> None:
    for folder, notebooks in sorted(converter.assignments.items()):
        lesson, converter.notebooks = Path(folder).name, notebooks
        try:
            with faults.explained(Path.cwd()):
                course = Course(Path.cwd(), converter.config)
                if (course.release / lesson).exists() and not converter.force:
                    converter.log.warning("%s has a release. --force replaces it.", lesson)
                    continue
                converter.run_pre_convert_hook()
                notes = generate(course, lesson, not converter.no_database)
        except (UnusableInput, RunnerFault) as error:
            converter.log.error("%s", error)
            converter.log.error("The release of %s and its marks are as they were.", lesson)
            raise NbGraderException(str(error)) from None
        converter.log.info("Generated %s.", course.release / lesson)
        for note in notes:
            converter.log.warning("%s", note)
        converter.run_post_convert_hook()
