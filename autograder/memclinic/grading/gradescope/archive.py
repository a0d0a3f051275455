"""Makes the archive that an instructor uploads to Gradescope."""

import io
import shutil
import tempfile
import zipfile
from collections import Counter
from importlib import metadata
from pathlib import Path

import nbformat
from packaging.requirements import Requirement

from memclinic import resources, storage
from memclinic.checks import catalogue, limits, own
from memclinic.checks.remote.connections import Connection
from memclinic.errors import UnusableInput
from memclinic.grading import private, questions, roster
from memclinic.grading.gradescope import assignment
from memclinic.grading.gradescope.assignment import Assignment
from memclinic.grading.layout import Course

SCRIPTS = Path(__file__).with_name("scripts")
UNUSED = {"fastapi", "jupyterlab", "jupytext", "nbgrader", "openpyxl", "uvicorn"}
LITTER = shutil.ignore_patterns(".*", "__pycache__")


def describe(course: Course, lesson: str, runner: Connection | None, minutes: float) -> Assignment:
    asked = questions.of(course.template(lesson))
    if not (points := {each.name: each.points for each in asked if each.is_judged}):
        raise UnusableInput(f"{lesson} has no exercise with points, so there is nothing to judge.")
    has_cases = any(catalogue.find(name).project for name in points)
    return Assignment(
        lesson,
        points,
        {each.name: each.points for each in asked if not each.is_judged},
        course.seed,
        {name: text for name, text in private.read(course.private).items() if name in points},
        course.code(lesson) if has_cases else "",
        _ids(course) if has_cases else [],
        runner,
        minutes,
    )


def _ids(course: Course) -> list[list[str]]:
    people = [person.aliases for person in roster.load(course)]
    holders = Counter(alias for aliases in people for alias in aliases)
    return [sorted(alias for alias in aliases if holders[alias] == 1) for aliases in people]


def pack(course: Course, work: Assignment) -> bytes:
    with tempfile.TemporaryDirectory(prefix="memclinic-") as scratch:
        root, content = Path(scratch), io.BytesIO()
        shutil.copytree(SCRIPTS, root, dirs_exist_ok=True)
        storage.write(root / "requirements.txt", _requirements(work))
        _copy_package(root / "lib" / "memclinic")
        _copy_course(course, work, root / assignment.FOLDER)
        with zipfile.ZipFile(content, "w") as archive:
            for path in sorted(filter(Path.is_file, root.rglob("*"))):
                entry = zipfile.ZipInfo(path.relative_to(root).as_posix())
                is_script = (SCRIPTS / entry.filename).exists()
                entry.external_attr = (0o100755 if is_script else 0o100644) << 16
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _requirements(work: Assignment) -> str:
    """TensorRT takes gigabytes, so it comes only for a lesson that can use it with no GPU."""
    needs = [set(catalogue.find(name).needs) for name in work.points]
    builds_engines = any("tensorrt" in each and not each & {"gpu", "engine"} for each in needs)
    extra = {"extra": "cpu" if builds_engines else ""}
    wanted = map(Requirement, metadata.requires("memclinic") or [])
    return "".join(
        f"{each.name}{each.specifier}\n"
        for each in wanted
        if each.name not in UNUSED and (not each.marker or each.marker.evaluate(extra))
    )


def _copy_package(target: Path) -> None:
    """Laid out as a wheel is, so that it has the same version as this memclinic and its runner."""
    shutil.copytree(resources.PACKAGE, target, ignore=LITTER)
    for folder in (resources.DATA, resources.NOTEBOOKS):
        shutil.copytree(folder, target / "bundled" / folder.name, ignore=LITTER, dirs_exist_ok=True)


def _copy_course(course: Course, work: Assignment, target: Path) -> None:
    work.save(target)
    storage.write(target / assignment.NOTEBOOK, nbformat.writes(course.template(work.lesson)))
    if (course.folder / limits.FILE).exists():
        shutil.copyfile(course.folder / limits.FILE, target / limits.FILE)
    if (starters := catalogue.notebook_of(work.lesson)).name == own.STARTERS:
        shutil.copytree(starters.parent, target / starters.parent.name, ignore=LITTER)
