"""A case in a notebook: drawing it, and keeping its answer cell a true copy of its folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from IPython.core.error import UsageError

from memclinic import resources, storage
from memclinic.checks import catalogue
from memclinic.checks.cases import drawing, folders, packing
from memclinic.checks.cases.drawing import Owner
from memclinic.checks.cases.folders import Drawn
from memclinic.checks.cases.packing import Packed
from memclinic.checks.exercise import Exercise
from memclinic.errors import UnusableInput
from memclinic.notebook import cards
from memclinic.running.build.cache import digest

FOLDER = "cases"  # beside the notebook


@dataclass(frozen=True, repr=False)
class Reading:
    """Markdown, as a cell shows it."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return cards.of_markdown(self.text).html


def folder_of(exercise: Exercise, beside: Path = Path()) -> Path:
    return beside / FOLDER / exercise.project


def _exercise(exercise_id: str) -> Exercise:
    if not (exercise := catalogue.find(exercise_id)).project:
        raise UnusableInput(f"{exercise_id} is not a case.")
    return exercise


@contextmanager
def briefly() -> Iterator[None]:
    """IPython shows a usage error as one line, with no traceback."""
    try:
        yield
    except UnusableInput as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}.") from None


@briefly()
def open_case(exercise_id: str, student: str | int = "", course: str = "") -> Reading:
    """Draw your case in cases/, unless it is there already, and show its bug report."""
    exercise, owner = _exercise(exercise_id), Owner(str(student).strip(), str(course).strip())
    folder, lead = folder_of(exercise), ""
    if resources.is_the_courses_own(Path()):
        raise UnusableInput("This is the course's own copy. `memclinic lab` makes one to work in.")
    there = folders.load(folder) if (folder / folders.RECORD).exists() else None
    if there and there.owner and there.owner.course == owner.course and not owner.student:
        owner = there.owner  # a fresh copy of the notebook has no ID in it yet
    if owner.course and not owner.student:
        raise UnusableInput("Type your ID between the quotes after STUDENT, and run that cell.")
    if there and not (there.owner and there.owner.key == owner.key):
        kept, there = put_away(exercise, Path()), None
        lead = f"The project that was drawn for another ID or course is now in `{kept}`. "
    case = there.case if there else drawing.of_owner(exercise.project, owner)
    if not there:
        folders.create(folder, case, owner)
    whose = f"It was drawn for the ID {owner.student!r}. " if owner.student else ""
    return Reading(
        f"{lead}Your project is in `{folder}`. {whose}\n\n{folders.report(case, '####')}"
    )


@briefly()
def hint(exercise_id: str, symptom: int) -> Reading:
    """The hints that you have had for one symptom of a case, and one more."""
    drawn = folders.find(folder_of(_exercise(exercise_id)))
    return Reading("\n\n".join(folders.hints(drawn, symptom)))


def put_away(exercise: Exercise, beside: Path) -> Path:
    """Move a case's folder to attempts/, and return its new place."""
    place, number = beside / "attempts" / exercise.id, 1
    while place.exists():
        number += 1
        place = place.with_name(f"{exercise.id}-{number}")
    try:
        place.parent.mkdir(exist_ok=True)
        return folder_of(exercise, beside).rename(place)
    except OSError as error:
        raise UnusableInput(f"Cannot move a case to {place}: {error.strerror}.") from None


def _in_folder(drawn: Drawn) -> Packed:
    if not drawn.owner:
        raise UnusableInput(
            f"{drawn.folder} was drawn by `memclinic case`, and not by this lesson. "
            "Move it away, and run the cell with `open_case`."
        )
    return Packed(drawn.owner, folders.read(drawn.folder))


def _readable(text: str) -> Packed | None:
    try:
        return packing.unpack(text)
    except UnusableInput:
        return None


def renew(exercise: Exercise, text: str) -> tuple[str, str]:
    """The text that the answer cell should hold, and what was done. No work is lost on either side."""
    folder, held = folder_of(exercise), _readable(text)
    if not (folder / folders.RECORD).exists():
        if not held:
            raise UnusableInput(
                f"There is no project in {folder}. Run the cell with `open_case` first."
            )
        folders.create(folder, drawing.of_owner(exercise.project, held.owner), held.owner)
    drawn = folders.load(folder)
    current, last = _in_folder(drawn), storage.load_entries(folder, "packed").get("digest")
    said = f"Copied {len(current.files)} files from {folder} into this cell."
    # The notebook came from another machine, or the cell was edited by hand.
    if held and held.files != current.files and _digest(held) != last:
        if held.owner.key == current.owner.key and _is_as_drawn(exercise, current):
            _restore(folder, current, held)
            current, said = _in_folder(drawn), f"Put the work that this cell holds into {folder}."
        else:
            kept = storage.write_new(Path("attempts", f"{exercise.id}.txt"), text.encode())
            said += f" The cell held other work, which is kept in {kept}."
    elif not held and any(line[:1] not in ("", "#") for line in text.split("\n")):
        kept = storage.write_new(Path("attempts", f"{exercise.id}.txt"), text.encode())
        said += f" The cell held other text, which is kept in {kept}."
    storage.save_entries(folder, "packed", {"digest": _digest(current)})
    return packing.pack(
        current
    ), f"{said} Run the next cell to check it, and then save the notebook."


def _is_as_drawn(exercise: Exercise, packed: Packed) -> bool:
    case = drawing.of_owner(exercise.project, packed.owner)
    return packed.files == packing.sources(drawing.files_of(case))


def is_untouched(exercise: Exercise, text: str) -> bool:
    """Whether an answer cell holds a case in which nothing has been changed yet."""
    with suppress(UnusableInput):
        return bool(exercise.project and (held := _readable(text)) and _is_as_drawn(exercise, held))
    return False


def _digest(packed: Packed) -> str:
    return digest(packing.pack(packed))


def _restore(folder: Path, current: Packed, held: Packed) -> None:
    if outside := [name for name in held.files if Path(name).drive]:  # C:/x.py, on Windows
        raise UnusableInput(f"A project cannot hold a file called {outside[0]!r}.")
    for name in current.files.keys() - held.files.keys():
        (folder / name).unlink()
    for name, text in held.files.items():
        storage.write(folder / name, text)


def is_behind(exercise: Exercise, text: str, beside: Path) -> bool:
    """Whether the case's folder holds work that the answer cell lacks."""
    folder = folder_of(exercise, beside)
    if not exercise.project or not (folder / folders.RECORD).exists():
        return False
    drawn = folders.load(folder)
    files, held = folders.read(folder), _readable(text)
    return files != (held.files if held else packing.sources(drawing.files_of(drawn.case)))


def behind_notes(exercise: Exercise, text: str, notebook: Path) -> list[str]:
    """For those who look at a saved notebook, as a grader will."""
    try:
        if not is_behind(exercise, text, notebook.parent):
            return []
    except UnusableInput as cause:
        return [f"{exercise.id}: {cause}"]
    return [
        f"{exercise.id}: {notebook.name} does not hold your latest work in {folder_of(exercise)}, "
        f"so a grader would not see it. Run the cell that begins with `%%answer {exercise.id}`, "
        "and save the notebook."
    ]
