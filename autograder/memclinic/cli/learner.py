"""The learner's commands."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from memclinic import storage
from memclinic.cli.output import Json, print_rows, tracked
from memclinic.errors import RunnerFault, UnusableInput

if TYPE_CHECKING:
    from memclinic.checks.remote.routing import Route
    from memclinic.checks.verdicts import Verdict


def lab(
    context: Context,
    folder: Annotated[Path | None, Argument(metavar="[DIR]")] = None,
    start: Annotated[bool, Option(help="Start JupyterLab after copying.")] = True,
) -> None:
    """Copy the course to DIR, never over your edits, and open it where you left off.

    DIR is the folder of lessons that you are in, or else work/. After `DIR --` come JupyterLab's options.
    """
    from memclinic.learner import folders, jupyterlab

    place = folder or folders.default()
    if folders.workshop_role(place):
        print(f"{place.resolve()} holds a workshop's lessons, which are left as they are.")
    elif not folder and place == Path() and not storage.load_entries(place, "delivered"):
        print("This folder holds lessons already. `memclinic lab .` adds the rest of the course.")
    else:
        _update(place)
    notebook = _say_what_is_next(place)
    print(end="", flush=True)  # exec would drop what is buffered
    if start:
        jupyterlab.start(place, notebook, context.args)


def _update(folder: Path) -> None:
    from memclinic.learner import workspace

    changes = workspace.prepare(folder)
    print(f"Copied {len(changes.copied)} new files to {folder.resolve()}. Your work is unchanged.")
    for path in changes.refreshed:
        print(f"Updated {path}, which you had not changed.")
    for path in changes.offered:
        with_answers = ", with your answers in it" if path.suffix == ".ipynb" else ""
        print(
            f"The course has changed a file that you edited. The new one is {path}{with_answers}."
        )


def _say_what_is_next(folder: Path) -> str | None:
    """Returns the notebook to open."""
    from memclinic.learner import folders, standing, workspace

    found = folders.contents(folder)
    if not (first := next(iter(found.lessons), None)):
        return None
    if folders.workshop_role(folder) == "presenter":
        return found.lessons[first].path.name
    last = workspace.left_off(folder, found)
    if last:
        print(f"You left off in {found.lessons[last].path.name}.")
    print(standing.from_lesson(folder, found, last or first).what_is_next())
    return found.lessons[last or first].path.name


def progress(
    folder: Annotated[Path | None, Argument(metavar="[DIR]")] = None, as_json: Json = False
) -> None:
    """Show what you have passed, what is next and what waits for a GPU. DIR is work/, or here."""
    from memclinic.learner import folders, standing

    found = standing.of_folder(folders.find(folder), {})
    if as_json:
        print_rows([asdict(row) for row in found.rows], as_json)
        for remark in found.notes + found.problems:
            print(remark, file=sys.stderr)
    else:
        rows = [dict(zip(standing.COLUMNS, cells, strict=True)) for cells in found.table()]
        print_rows(rows, as_json, wrap=("To do", "Waiting"))
        print("", *found.summary(), sep="\n")
    raise Exit(2 if found.problems else 0)


def reset(exercise: str, folder: Annotated[Path | None, Argument(metavar="[DIR]")] = None) -> None:
    """Put an exercise's starter back in your notebook, and keep your attempt in DIR/attempts/."""
    from memclinic.checks import catalogue
    from memclinic.learner import folders, reset

    for path in reset.reset(folders.find(folder), catalogue.find(exercise)):
        print(f"Your attempt is kept in {path}.")
    print(f"{exercise} has its starter. If it is open, choose File > Reload Notebook from Disk.")


def check(
    notebooks: Annotated[list[Path], Argument(metavar="NOTEBOOK_OR_DIR...")],
    as_json: Json = False,
    watch: Annotated[
        bool, Option("--watch", help="Judge a case again each time you save one of its files.")
    ] = False,
) -> None:
    """Judge the answers in saved notebooks, or the case in a folder. Exit 1 if any failed."""
    from memclinic.checks.remote.routing import Route
    from memclinic.cli.cases import judge_folder

    if watch:
        from memclinic.cli.rechecking import recheck

        if len(notebooks) > 1 or notebooks[0].is_file():
            raise UnusableInput("--watch goes with one folder, which holds a case.")
        recheck(notebooks[0], as_json)
        return
    route, folders = Route(), list(filter(Path.is_dir, notebooks))
    files = [path for path in notebooks if path not in folders]
    verdicts, rows, notes = _judge_notebooks(files, route) if files else ([], [], [])
    symptoms = []
    for verdict, own, remarks in (judge_folder(folder, route) for folder in folders):
        verdicts.append(verdict)
        symptoms += own
        notes += remarks
    for table in [rows + symptoms] if as_json else [rows, symptoms]:
        print_rows(table, as_json, wrap=("symptom", "message"))
    for note in notes + route.remarks():
        print(note, file=sys.stderr)
    if any(verdict.broken for verdict in verdicts):
        raise RunnerFault("One of the course's own checks is broken. Its row says which.")
    raise Exit(int(any(verdict.status == "failed" or verdict.held for verdict in verdicts)))


def _judge_notebooks(
    paths: list[Path], route: "Route"
) -> tuple[list["Verdict"], list[dict[str, Any]], list[str]]:
    from memclinic.checks import catalogue
    from memclinic.notebook import answers, cases, cells, worth

    work, worths, notes = [], [], []
    for path in paths:
        catalogue.load(path.parent)
        written = cells.cells_of(cells.read(path))
        if not (exercises := answers.exercises_in(written)):
            for name in filter(None, (cell.exercise for cell in written)):
                catalogue.find(name)  # which says why it is unknown
            raise UnusableInput(f"{path} holds none of the course's exercises.")
        found = answers.work_in(written, list(map(answers.starter_of, exercises)))
        work += [(exercise, found.programs.get(exercise.id)) for exercise in exercises]
        worths += [worth.of(exercise, written) for exercise in exercises]
        notes += [f"{path}, {note}" for note in found.notes]
        for exercise in exercises:
            notes += cases.behind_notes(exercise, found.programs.get(exercise.id, ""), path)
    verdicts = [route.judge(*pair).value for pair in tracked(work, "Checking")]
    rows: list[dict[str, Any]] = [
        {
            "exercise": v.exercise.id,
            "verdict": v.status,
            "points": v.points and worth.scaled(v.points, v.exercise, most),
            "message": v.message,
        }
        for v, most in zip(verdicts, worths, strict=True)
    ]
    return verdicts, rows, notes


def list_exercises(as_json: Json = False) -> None:
    """List the exercises, and with a runner, where each is checked."""
    from memclinic.checks import catalogue
    from memclinic.checks.remote.routing import Route

    catalogue.load(Path())
    route = Route()
    rows = [
        {
            "lesson": lesson,
            "exercise": e.id,
            "language": e.language,
            "needs": list(e.needs),
            "points": e.points,
        }
        | ({"runs_on": route.place_of(e)} if route.has_runner else {})
        for lesson in catalogue.lessons()
        for e in catalogue.of_lesson(lesson)
    ]
    print_rows(rows, as_json)
    for remark in route.remarks():
        print(remark, file=sys.stderr)


def doctor(
    warm: Annotated[bool, Option("--warm", help="Also do the slow, one-time builds now.")] = False,
    as_json: Json = False,
) -> None:
    """Say what this machine and its runner can run, and how to supply what is missing."""
    from memclinic import doctor

    if warm:
        doctor.warm()
    print(json.dumps(doctor.rows(), indent=1) if as_json else doctor.report())
