"""`memclinic check DIR --watch`: a verdict for each save, from a process that stays warm."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memclinic.checks.cases import folders
from memclinic.checks.cases.bank import Files
from memclinic.checks.remote.routing import Route
from memclinic.cli.cases import judge_files
from memclinic.cli.output import print_rows
from memclinic.errors import RunnerFault, UnusableInput

LOOK_SECONDS = 0.1
WAITING = "Save a source file to check again. Press Ctrl+C to stop."


def recheck(place: Path, as_json: bool) -> None:
    folder = folders.find(place).folder.absolute()
    with suppress(KeyboardInterrupt):
        for files in saves(folder):
            _say(f"\nChecking at {time.strftime('%H:%M:%S')}...")
            try:
                if isinstance(files, str):
                    raise UnusableInput(files)
                route = Route()  # a runner that was down may be back
                _, rows, notes = judge_files(folders.find(folder), files, route, place)
                print_rows(rows, as_json, wrap=("symptom", "message"))
                _say(*notes, *route.remarks(), WAITING)
            except (UnusableInput, RunnerFault) as error:
                _say(f"memclinic: {error}", WAITING)


def saves(folder: Path) -> Iterator[Files | str]:
    """The sources, or why they cannot be read: now, and after each change.

    An editor may write in several steps, so a change counts once two looks in a row agree.
    """
    given: Files | str | None = None
    before = _look(folder)
    while True:
        time.sleep(LOOK_SECONDS)
        if (now := _look(folder)) == before and now != given:
            yield (given := now)
        before = now


def _look(folder: Path) -> Files | str:
    try:
        return folders.read(folder)
    except UnusableInput as error:
        return str(error)


def _say(*lines: str) -> None:
    sys.stdout.flush()
    print(*lines, sep="\n", file=sys.stderr)
