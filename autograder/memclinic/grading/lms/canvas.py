"""Canvas: `name_[LATE_]USER_UPLOAD_file` in; the gradebook's CSV and a zip of comments out."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from memclinic.errors import UnusableInput
from memclinic.grading.lms.senders import Authors, Register, Sender, composed, words_of
from memclinic.grading.lms.tables import Table
from memclinic.grading.roster import Person
from memclinic.grading.spreadsheets import folded

NAME = "Canvas"
# A student chooses the end of each name, so a pattern takes the first place that it fits.
END = r"_(?P<upload>[0-9]{1,20})_(?P<file>.+)"
NAMED = re.compile(rf"(?P<label>.*?)(?P<late>_LATE|_late)?_(?P<user>[0-9]{{1,20}}){END}", re.S)
# A group can be called `team_1`. Canvas takes the underscores from any other number in its name.
NUMBERED = re.compile(rf"(?P<label>.*?_[0-9]+)(?P<late>)_(?P<user>[0-9]{{1,20}}){END}", re.S)
ANONYMOUS = re.compile(rf"(?P<label>)(?P<late>LATE_)?anon_(?P<user>[A-Za-z0-9]{{1,20}}){END}", re.S)
LIKE_A_GROUP = re.compile(r"^(group|team)|(group|team)s?\d+$")
GIVE_GROUPS = "If it is a group's work, give the group set's CSV file as --roster"


def named(path: PurePosixPath) -> Sender | None:
    return _sender(NAMED, path.parts)


def anonymous(path: PurePosixPath) -> Sender | None:
    sender = _sender(ANONYMOUS, path.parts)
    return sender and replace(sender, anonymous=True)


def _sender(pattern: re.Pattern[str], parts: tuple[str, ...]) -> Sender | None:
    if not (match := next(filter(None, map(pattern.fullmatch, parts)), None)):
        return None
    filename = composed(match["file"] if match.string == parts[-1] else parts[-1])
    return Sender(
        NAME, (match["user"],), filename, match.string, composed(match["label"]),
        upload=int(match["upload"]), late=bool(match["late"]),
    )  # fmt: skip


def identify(sender: Sender, register: Register) -> Authors:
    if sender.anonymous:
        return Authors(sender, (Person(f"anon-{sender.keys[0]}", anonymous=True),))
    readings = [sender]
    if numbered := _sender(NUMBERED, (sender.name,)):
        readings.append(
            replace(sender, keys=numbered.keys, label=numbered.label, upload=numbered.upload)
        )
    for reading in readings:
        found = _users(reading, register)
        if len(found) != 1:
            continue
        if found[0].group and folded(found[0].group) == folded(reading.label):
            members = register.find("group", folded(reading.label))
            same = tuple(member for member in members if member.group == found[0].group)
            return Authors(reading, same, found[0].group)
        if found[0].listed and is_their_name(reading.label, found[0]):
            return Authors(reading, (found[0],))
    found = _users(sender, register)
    is_group = register.find("group", *(folded(reading.label) for reading in readings))
    if is_group:
        raise UnusableInput(
            f"it is the work of {is_group[0].group!r}, but the roster does not have its sender in that group"
        )
    if LIKE_A_GROUP.search(folded(sender.label)):
        raise UnusableInput(f"{sender.label!r} looks like the name of a group. {GIVE_GROUPS}")
    (person,) = register.one(sender, found).people
    if not could_be(sender, person):
        raise UnusableInput(
            f"it is named {sender.label!r}, but user {sender.keys[0]} is {person.name}. {GIVE_GROUPS}. "
            "If the student's name has changed, give a new export of the gradebook"
        )
    return Authors(sender, (person if found else replace(person, canvas=sender.keys[0]),))


def _users(sender: Sender, register: Register) -> list[Person]:
    user = sender.keys[0]
    return register.find("canvas", user) or [
        p for p in register.find("alias", user) if not p.canvas
    ]


def is_their_name(label: str, person: Person) -> bool:
    """Canvas writes the last name and then the first. A roster may have more names, or fewer."""
    spelt, words = folded(label), words_of(person.name)
    if not words:
        return label.casefold() in person.aliases
    return (
        all(word in spelt for word in words)
        or label.casefold() in person.aliases
        or len(spelt) >= min(map(len, words))
        and any(spelling.startswith(spelt) for spelling in person.spellings)
    )


def could_be(sender: Sender, person: Person) -> bool:
    """Whether the name fits this student alone, and not a group."""
    if sender.keys[0] not in ({person.canvas} if person.canvas else person.aliases):
        return False
    if any(map(str.isalpha, person.name)):
        return is_their_name(sender.label, person)
    return not LIKE_A_GROUP.search(folded(sender.label))


def grades(table: Table) -> Iterator[list[Any]]:
    """Canvas takes any further column for an assignment, so there is none for the status."""
    headings = [f"{c.lesson} ({c.number})" if c.number else c.lesson for c in table.columns]
    yield ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *headings]
    yield ["Points Possible", "", "", "", "", *(column.points for column in table.columns)]
    for person, totals in table.rows.items():
        name = ", ".join(filter(None, (person.last, person.first))) or person.given_id
        login = person.login or ("" if person.canvas else person.given_id)
        yield [
            name,
            person.canvas,
            person.number,
            login,
            person.section,
            *(t.score for t in totals),
        ]


def feedback_files(name: str, notebooks: dict[str, str]) -> dict[str, bytes]:
    """Canvas shows the file under the name that the student gave theirs, so it is of that type."""
    if not name.lower().endswith(".zip"):
        text, *others = notebooks.values()
        if others:
            raise UnusableInput(f"{name} was collected for two lessons. Choose one with --lessons.")
        return {name: text.encode(errors="replace")}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for lesson, text in notebooks.items():
            archive.writestr(f"{lesson}-feedback.ipynb", text.encode(errors="replace"))
    return {name: packed.getvalue()}
