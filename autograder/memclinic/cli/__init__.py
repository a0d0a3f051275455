"""The `memclinic` command, with a module for each audience.

A command imports its heavy libraries itself, so that it pays only for its own.
"""

import sys
from functools import partial
from io import TextIOWrapper

import typer

from memclinic import platforms, storage
from memclinic.cli import author, cases, connect, instructor, learner, run, runner, tokens, tools
from memclinic.errors import RunnerFault, UnusableInput

PASS_ON = {"allow_extra_args": True}
ON_ANY_SYSTEM = {
    "lab", "progress", "check", "reset", "case", "hint", "account", "list", "doctor", "connect", "explain",
}  # fmt: skip

app = typer.Typer(
    help="Tensor Memory Clinic: memory bugs between OpenCV, PyTorch, libtorch and TensorRT.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
learning, debugging, teaching, writing = (
    partial(app.command, rich_help_panel=title)
    for title in ("Learning", "Your own programs", "Teaching a class", "Workshops and authoring")
)
learning(context_settings=PASS_ON)(learner.lab)
learning()(learner.progress)
learning()(learner.check)
learning()(learner.reset)
learning()(cases.case)
learning()(cases.hint)
learning()(cases.account)
learning("list")(learner.list_exercises)
learning()(learner.doctor)
learning()(connect.connect)
debugging(cls=run.SplitAtDashes)(run.run)
debugging(context_settings={"ignore_unknown_options": True})(tools.explain)
teaching()(instructor.course)
teaching()(instructor.new)
teaching()(instructor.collect)
teaching()(instructor.grade)
teaching()(instructor.review)
teaching()(instructor.export)
teaching()(instructor.gradescope)
teaching()(instructor.feedback)
teaching()(runner.runner)
app.add_typer(tokens.app, name="tokens", rich_help_panel="Teaching a class")
writing()(author.workshop)
writing()(author.build)
writing()(author.verify)


@app.callback()
def _check_the_platform(context: typer.Context) -> None:
    if context.invoked_subcommand not in ON_ANY_SYSTEM:
        platforms.require_supported(f"`memclinic {context.invoked_subcommand}`")


def main() -> None:
    if platforms.is_windows() and isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe's or a file's code page has no ✗
    try:
        app(prog_name="memclinic")
    except (UnusableInput, RunnerFault) as error:
        print(f"memclinic: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if not storage.is_full(error):
            raise
        print(f"memclinic: {storage.full_disk(error)}", file=sys.stderr)
        sys.exit(2)
