"""The `memclinic` command's arguments. commands.py does the work."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer
from typer import Argument, Exit, Option

from memclinic import commands, platforms, study_commands
from memclinic.errors import RunnerFault, UnusableInput

app = typer.Typer(
    help="Tensor Memory Clinic: memory bugs between OpenCV, PyTorch, libtorch and TensorRT.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
Json = Annotated[bool, Option("--json", help="Print one JSON array.")]
PASS_ON = {"allow_extra_args": True}


@app.callback()
def _check_the_platform(context: typer.Context) -> None:
    if context.invoked_subcommand != "explain":  # which only reads text
        platforms.require_supported()


@app.command(context_settings=PASS_ON)
def lab(
    context: typer.Context,
    folder: Annotated[Path, Argument(metavar="DIR")] = Path("work"),
    start: Annotated[bool, Option(help="Start JupyterLab after copying.")] = True,
) -> None:
    """Copy the course to DIR, never over your edits, and open it. After `DIR --` come JupyterLab's options."""
    raise Exit(study_commands.lab(folder, start, context.args))


@app.command()
def progress(
    folder: Annotated[Path | None, Argument(metavar="[DIR]")] = None, as_json: Json = False
) -> None:
    """Show what you have passed, what is next and what waits for a GPU. DIR is work/, or here."""
    raise Exit(study_commands.progress(folder, as_json))


@app.command()
def reset(exercise: str, folder: Annotated[Path | None, Argument(metavar="[DIR]")] = None) -> None:
    """Put an exercise's starter back in your notebook, and keep your attempt in DIR/attempts/."""
    raise Exit(study_commands.reset(exercise, folder))


@app.command()
def workshop(
    folder: Annotated[Path, Argument(metavar="DIR")],
    plan: Annotated[str, Option(help="90min, half-day or full-day.")] = "90min",
) -> None:
    """Make the attendees' notebooks, and the presenter's slides and run sheet."""
    raise Exit(study_commands.workshop(folder, plan))


@app.command()
def doctor(
    warm: Annotated[bool, Option("--warm", help="Also do the slow, one-time builds now.")] = False,
    as_json: Json = False,
) -> None:
    """Say what this machine can run, and how to supply what is missing."""
    raise Exit(commands.doctor(warm, as_json))


@app.command("list")
def list_exercises(as_json: Json = False) -> None:
    """List the exercises."""
    raise Exit(commands.list_exercises(as_json))


@app.command()
def check(
    notebooks: Annotated[list[Path], Argument(metavar="NOTEBOOK...")], as_json: Json = False
) -> None:
    """Judge the answers in saved notebooks. Exit 1 if any failed."""
    raise Exit(commands.check(notebooks, as_json))


@app.command(context_settings=PASS_ON)
def run(
    context: typer.Context,
    file: Path,
    seconds: Annotated[float, Option(min=0.1, help="The time limit.")] = 30,
    memory: Annotated[int, Option(min=16, help="The memory limit, in MB.")] = 4000,
    unguarded: Annotated[bool, Option("--unguarded", help="Use the ordinary allocator.")] = False,
    log: Annotated[bool, Option("--log", help="Print the raw log of a crash too.")] = False,
) -> None:
    """Run your own .py, .cpp or .cu program and explain its crash. After `--` come its arguments."""
    raise Exit(commands.run(file, context.args, seconds, memory, not unguarded, log))


@app.command(context_settings={"ignore_unknown_options": True})
def explain(
    text: Annotated[list[str] | None, Argument(metavar="[TEXT]")] = None, as_json: Json = False
) -> None:
    """Give the usual causes of an error, pasted or on standard input. Exit 1 if it is not known."""
    raise Exit(commands.explain(text or [], as_json))


@app.command()
def build() -> None:
    """Regenerate notebooks/ and solutions/ from solutions/source/."""
    raise Exit(commands.build())


@app.command()
def verify(
    lessons: Annotated[list[str] | None, Argument(metavar="[LESSON]...")] = None,
    require: Annotated[
        list[str] | None, Option(help="A need, such as gpu. Makes not run a failure.")
    ] = None,
    record: Annotated[
        bool, Option("--record", help="Keep the outputs in solutions/. Needs a GPU.")
    ] = False,
    jobs: Annotated[
        int | None, Option(min=1, help="Cases at once. By default, one a core.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Prove each exercise against its right and wrong answers, and run each notebook."""
    raise Exit(commands.verify(lessons or [], require or [], record, jobs, as_json))


CourseFolder = Annotated[Path, Argument(metavar="DIR")]
Lessons = Annotated[str | None, Option(help="Such as 03,05. By default, all.")]
Roster = Annotated[Path | None, Option(help="The class list, as CSV. It is remembered.")]


def _grading() -> ModuleType:
    """Imported late, because nbgrader takes a second to load."""
    return import_module("memclinic.grading.commands")


@app.command()
def course(
    folder: CourseFolder,
    lessons: Lessons = None,
    gpu: Annotated[bool, Option(help="Give points for exercises that need a GPU.")] = True,
    hints: Annotated[bool, Option(help="Keep the hints in the release.")] = True,
    roster: Roster = None,
) -> None:
    """Make a standard nbgrader course in DIR, or add lessons or a roster to one."""
    raise Exit(_grading().course(folder, lessons, gpu, hints, roster))


@app.command()
def collect(
    folder: CourseFolder,
    archive: Annotated[Path, Argument(metavar="ARCHIVE")],
    roster: Roster = None,
    lesson: Annotated[str | None, Option(help="Place only this lesson's notebooks.")] = None,
    timezone: Annotated[
        str | None, Option(help="Of Blackboard's times, such as Europe/Paris. By default, local.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Place a Canvas, Moodle or Blackboard zip, or a folder. Exit 1 if a file was not placed."""
    raise Exit(_grading().collect(folder, archive, roster, lesson, timezone, as_json))


@app.command()
def grade(
    folder: CourseFolder,
    lessons: Lessons = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Answers at once. By default, one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the answers to this Dask cluster.")
    ] = None,
    sandbox: Annotated[bool, Option(help="Isolate the answers, or refuse to grade.")] = True,
    force: Annotated[bool, Option("--force", help="Run answers that were judged before.")] = False,
    as_json: Json = False,
) -> None:
    """Grade into the gradebook, and write feedback and a summary. Exit 1 if the runner failed."""
    raise Exit(_grading().grade(folder, lessons, jobs, scheduler, sandbox, force, as_json))


@app.command()
def export(
    folder: CourseFolder,
    style: Annotated[str, Option("--format", help="plain, canvas or moodle.")] = "plain",
    lessons: Lessons = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="By default, standard output.")
    ] = None,
) -> None:
    """Write the grades as CSV. A total that is pending is left empty."""
    raise Exit(_grading().export(folder, lessons, style, output))


def main() -> None:
    try:
        app(prog_name="memclinic")
    except (UnusableInput, RunnerFault) as error:
        print(f"memclinic: {error}", file=sys.stderr)
        sys.exit(2)
