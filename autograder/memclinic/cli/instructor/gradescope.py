"""`memclinic gradescope`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, prompt

from memclinic import storage
from memclinic.cli.instructor.shared import CourseFolder, open_course, refuse_to_hand_out, say
from memclinic.errors import UnusableInput

if TYPE_CHECKING:
    from memclinic.checks.remote.connections import Connection
    from memclinic.grading.gradescope.assignment import Assignment


def gradescope(
    folder: CourseFolder,
    lesson: Annotated[str, Argument(help="Such as 03.")],
    output: Annotated[Path, Option("--output", "-o", help="The zip file to make.")],
    runner: Annotated[
        str | None,
        Option(metavar="URL", envvar="MEMCLINIC_RUNNER", help="For what the container cannot run."),
    ] = None,
    token_file: Annotated[
        Path | None, Option(help="Holds a grader's token; or set MEMCLINIC_TOKEN.")
    ] = None,
    ca: Annotated[
        Path | None, Option(envvar="MEMCLINIC_RUNNER_CA", help="The runner's private authority.")
    ] = None,
    minutes: Annotated[
        float, Option(min=1, max=40, help="The assignment's time limit in Gradescope.")
    ] = 10,
) -> None:
    """Make a Gradescope autograder for one lesson. It holds the course's secrets."""
    from memclinic.grading.gradescope import archive

    connection = _connection(runner, token_file, ca)
    with open_course(folder) as course:
        target = output.resolve()
        refuse_to_hand_out(course, output)
        work = archive.describe(course, course.lessons([lesson])[0], connection, minutes)
        _warn(work)
        storage.write(target, archive.pack(course, work))
        target.chmod(0o600)
    print(f"Made {output}. It holds the seed, the private checks and any token: keep it private.")
    print(f"Autograder points: {sum(work.points.values()):g}")
    for name, points in work.by_hand.items():
        print(f"Add a manually graded question, of {points:g} points: {name}")


def _connection(url: str | None, token_file: Path | None, ca: Path | None) -> "Connection | None":
    from memclinic.checks.remote import connections

    if not url or url.lower() == connections.NONE:
        if token_file:
            raise UnusableInput("--token-file goes with --runner URL.")
        return None
    token = connections.read_token(token_file) if token_file else os.environ.get(connections.TOKEN)
    if token is None and not sys.stdin.isatty():
        raise UnusableInput(f"Give a grader's token with --token-file or {connections.TOKEN}.")
    token = prompt("A grader's token", hide_input=True) if token is None else token
    return connections.Connection(url, token, connections.read_ca(ca) if ca else "").checked()


def _warn(work: "Assignment") -> None:
    from memclinic.checks import catalogue
    from memclinic.checks.remote import client

    if work.code and not work.ids:
        say(
            "The course has no roster, so each case must be drawn with an email address or its first part."
        )
    if not work.runner:
        beyond = {"gpu", "engine", "tensorrt-cpp"}
        if names := [name for name in work.points if beyond & set(catalogue.find(name).needs)]:
            say(f"With no --runner, these will be pending for every student: {', '.join(names)}.")
        return
    if work.runner.is_loopback:
        say(f"Gradescope's containers cannot reach {work.runner.url}, which is this machine.")
    first = catalogue.find(next(iter(work.points)))
    trial = client.graded(work.runner, first.id, "", "trial", first.digest, patience=60)
    if trial.status == "not_run":
        say(f"The runner did not grade a trial answer. {trial.message}")
