"""The `memclinic` command's arguments. commands.py does the work."""

import sys
from pathlib import Path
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


@app.command()
def course(
    folder: Annotated[Path, Argument(metavar="DIR")],
    lessons: Annotated[str | None, Option(help="Such as 03,05. By default, all.")] = None,
) -> None:
    """Make a standard nbgrader course in DIR, or add lessons to one."""
    raise Exit(commands.course(folder, lessons))


def main() -> None:
    try:
        app(prog_name="memclinic")
    except (UnusableInput, RunnerFault) as error:
        print(f"memclinic: {error}", file=sys.stderr)
        sys.exit(2)
