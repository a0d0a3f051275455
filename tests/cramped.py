"""Runs commands on a copy of a course on a small disk, which is the current folder.

Each runs once for each amount of free space, and then again with room. Prints what happened.
"""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

from classroom import memclinic
from teaching import contents, nbgrader

PRECIOUS = ("source/", "submitted/", "replaced/", "private/", ".memclinic/course.json")


def run(command):
    if command[0] == "nbgrader":
        return nbgrader("course", *command[1:])
    return memclinic(*command)


def kept():
    """What no command can make again."""
    files = {text for name, text in contents(Path("course")).items() if name.startswith(PRECIOUS)}
    with closing(sqlite3.connect("course/gradebook.db")) as db:
        marks = db.execute("select id, manual_score from grade where manual_score").fetchall()
    return files | set(marks) | {path.name for path in Path("course/release").glob("*/*")}


def leave(free):
    with open("filler", "wb", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(1 << 16))
        filler.truncate(max(0, filler.tell() - free))


def attempt(original, command, free):
    shutil.copytree(original, "course")
    Path("out").write_text("earlier")
    before = kept()
    leave(free)
    done = run(command)
    os.remove("filler")
    whole = before <= kept() and (done.returncode == 0 or Path("out").read_text() == "earlier")
    again = run(command)
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    said = {"said": done.stderr, "said again": again.stderr}
    return {
        "command": command,
        "status": done.returncode,
        "whole": whole,
        "again": again.returncode,
    } | said


if __name__ == "__main__":
    original, commands, amounts = json.loads(sys.argv[1])
    print(json.dumps([attempt(original, each, free) for each in commands for free in amounts]))
