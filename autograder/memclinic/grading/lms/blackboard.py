"""Blackboard: `Title_username_attempt_TIME_file` in; the Grade Center's CSV out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from memclinic.errors import UnusableInput
from memclinic.grading.lms.senders import Authors, Register, Sender, composed
from memclinic.grading.lms.tables import Table

NAME = "Blackboard"
PATTERN = re.compile(
    r"(?P<head>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)", re.S
)
MOST_WORDS = 10  # in a username or a group's name


def is_receipt(path: PurePosixPath) -> bool:
    match = PATTERN.fullmatch(path.name)
    return bool(match and not match["file"])


def named(path: PurePosixPath) -> Sender | None:
    if not (match := next(filter(None, map(PATTERN.fullmatch, path.parts)), None)):
        return None
    try:
        time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        time = None
    # Both the assignment's title and the username may hold underscores.
    words = composed(match["head"]).split("_")[-MOST_WORDS - 1 :]
    keys = tuple("_".join(words[-count:]) for count in range(1, max(len(words), 2)))
    filename = match["file"] or "" if match.string == path.name else path.name
    return Sender(NAME, keys, composed(filename), time=time)


def identify(sender: Sender, register: Register) -> Authors:
    if not sender.time:
        raise UnusableInput("the time in its name is not a time")
    found = register.known_as(*sender.keys)
    group = next(filter(None, (register.group(sender, key) for key in sender.keys[::-1])), None)
    if group and found:
        raise UnusableInput(f"it could be from {found[0].id}, or from the group {group.group!r}")
    if len(found) == 1 and not found[0].login:  # the roster may call the username an ID
        login = next((key for key in sender.keys if key.casefold() in found[0].aliases), "")
        found = [replace(found[0], login=login)]
    advice = "" if found else "If it is a group, give a roster with a Group column"
    return group or register.one(sender, found, advice)


def grades(table: Table) -> Iterator[list[Any]]:
    headings = [
        f"{c.lesson} [Total Pts: {c.points:g}]" + (f" |{c.number}" if c.number else "")
        for c in table.columns
    ]
    yield ["Last Name", "First Name", "Username", *headings]
    for person, totals in table.rows.items():
        username = person.login or person.given_id
        yield [person.last, person.first, username, *(total.score for total in totals)]
