"""Moodle: `Name_NUMBER_assignsubmission_file` in; two kinds of CSV and a zip of feedback out.

The number is a participant's in one assignment, or a group's. The two are counted apart.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from memclinic.errors import UnusableInput
from memclinic.grading import roster
from memclinic.grading.lms.senders import Authors, Register, Sender, composed, words_of
from memclinic.grading.lms.tables import Table
from memclinic.grading.roster import Person
from memclinic.grading.spreadsheets import folded

NAME = "Moodle"
PATTERN = re.compile(
    r"(?P<label>.+?)(?:_(?P<number>[0-9]{1,20}))?_assignsubmission_[a-z]+(?P<end>_?)(?P<file>.*)",
    re.S,
)
LIKE_A_GROUP = re.compile(r"\b(group|team)s?(\b|\d)", re.I)
GIVE_WORKSHEET = "Give this assignment's grading worksheet as --roster"


def named(path: PurePosixPath) -> Sender | None:
    if not (match := next(filter(None, map(PATTERN.fullmatch, path.parts)), None)):
        return None
    label, number = composed(match["label"]), match["number"] or ""
    # Moodle splits the folder's name at underscores. Before 4.1 it wrote one more at the end.
    folder = f"{label.replace('_', ' ')}_{number}_assignsubmission_file{match['end']}"
    filename = composed(match["file"] if match.string == path.name else path.name)
    hidden = folded(label) == "participant"
    return Sender(NAME, (label,), filename, folder, label, number, anonymous=hidden)


def identify(sender: Sender, register: Register) -> Authors:
    label = sender.label
    if not sender.participant:
        raise UnusableInput(
            "it is shared by all students who are in no group. Put its authors in one, and download again"
        )
    numbered = register.find("participant", sender.participant)
    if sender.anonymous:
        return register.one(sender, numbered or [roster.participant(sender.participant)])
    is_theirs = [person for person in numbered if is_their_name(label, person)]
    group = register.group(sender, label)
    if group and not any(person.is_called(label) for person in is_theirs):
        if register.is_shared(label):
            raise UnusableInput("two groups have this name. Rename one, and download again")
        return group
    if is_theirs:
        return register.one(sender, is_theirs)
    found = register.find("name", folded(label))
    if register.is_shared(label):
        raise UnusableInput(f"two students have this name. {GIVE_WORKSHEET}")
    if not found and LIKE_A_GROUP.search(label):
        raise UnusableInput(f"{label!r} looks like the name of a group. {GIVE_WORKSHEET}")
    if found or register.is_closed or not roster.slug(label):
        advice = "" if found else "If it is a group, its members are in the worksheet. "
        return register.one(sender, found, advice + GIVE_WORKSHEET)
    newcomer = Person(
        roster.id_for(roster.slug(label).lower(), register), *roster.split_name(label)
    )
    return Authors(sender, (newcomer,))


def is_their_name(label: str, person: Person) -> bool:
    """A site chooses the order of names, and some put a group or a username before them."""
    words = words_of(person.name)
    return bool(words) and all(word in folded(label) for word in words)


def could_be(sender: Sender, person: Person) -> bool:
    """Whether the name fits this student alone, and not a group."""
    if not sender.participant or not person.listed and LIKE_A_GROUP.search(sender.label):
        return False
    return sender.anonymous or is_their_name(sender.label, person)


def grades(table: Table) -> Iterator[list[Any]]:
    headings = [heading for c in table.columns for heading in (c.lesson, f"{c.lesson} status")]
    yield ["Full name", "ID number", "Username", "Email address", *headings]
    for person, totals in table.rows.items():
        cells = [cell for total in totals for cell in (total.score, total.status)]
        yield [person.name, person.number, person.login, person.email, *cells]


def worksheet(table: Table) -> Iterator[list[Any]]:
    """With no time of last change, Moodle asks before it replaces a grade that it has.

    There is no column for comments, as an empty one would erase those in Moodle.
    """
    yield ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"]
    for person, (total,) in table.rows.items():
        yield [f"Participant {total.participant}", person.name, total.score, total.points, "-"]


def feedback_files(name: str, pages: dict[str, str]) -> dict[str, bytes]:
    return {
        f"{name}/{lesson}-feedback.html": page.encode(errors="replace")
        for lesson, page in pages.items()
    }
