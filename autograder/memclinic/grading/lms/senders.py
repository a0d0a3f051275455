"""Who handed in a file: what its name says, and whom the course knows by that."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from memclinic.errors import UnusableInput
from memclinic.grading import roster
from memclinic.grading.roster import Person
from memclinic.grading.spreadsheets import folded


@dataclass(frozen=True)
class Sender:
    system: str
    keys: tuple[str, ...]  # what may name the student, the likeliest first
    filename: str  # as the student named it
    name: str = ""  # what the LMS calls the submission, and wants feedback to be called
    label: str = ""  # the name of the student or of the group, as the LMS spells it
    participant: str = ""
    time: datetime | None = None  # on the LMS's own clock
    upload: int = 0  # grows with each upload
    late: bool = False
    anonymous: bool = False


@dataclass(frozen=True)
class Authors:
    sender: Sender
    people: tuple[Person, ...]
    group: str = ""


def composed(text: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", text)


def words_of(name: str) -> list[str]:
    return list(filter(None, map(folded, re.split(r"[\s,-]+", name))))


class Register:
    """Everyone whom the course knows, by all that a file's name can say of them."""

    def __init__(self, people: Iterable[Person], senders: Iterable[Sender] = ()) -> None:
        self.people: dict[str, Person] = {}
        self.is_closed = False  # a roster was given, so strangers are refused
        self._index: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._numbers: dict[str, set[str]] = defaultdict(set)
        self._keys: set[str] = set()
        for person in people:
            self.add(person)
        for sender in senders:
            self._keys.add(sender.keys[0].casefold())
            self._numbers[folded(sender.label)].add(sender.participant)

    def add(self, person: Person) -> None:
        self.people[person.id] = person
        self.is_closed |= person.listed and not person.anonymous
        entries = [("participant", person.participant), ("group", folded(person.group))]
        entries += [("id", person.id.casefold()), ("canvas", person.canvas)]
        if not person.anonymous:
            entries += [("alias", alias) for alias in person.aliases]
            entries += [("name", spelling) for spelling in person.spellings]
        for kind, value in entries:
            if value:
                self._index[kind, value][person.id] = None

    def find(self, kind: str, *values: str) -> list[Person]:
        ids = (name for value in values for name in self._index.get((kind, value), ()))
        return [self.people[name] for name in dict.fromkeys(ids)]

    def __contains__(self, name: object) -> bool:
        return ("id", name) in self._index

    def is_shared(self, label: str) -> bool:
        """Whether this download has the name with two numbers."""
        return len(self._numbers[folded(label)]) > 1

    def group(self, sender: Sender, label: str) -> Authors | None:
        if not (members := self.find("group", folded(label))):
            return None
        if len(names := sorted({member.group for member in members})) > 1:
            raise UnusableInput(f"{label!r} could be the group {' or '.join(map(repr, names))}")
        return Authors(sender, tuple(members), names[0])

    def known_as(self, *keys: str) -> list[Person]:
        by_name = [person for person in self.find("name", folded(keys[0])) if person.listed]
        return self.find("alias", *(key.casefold() for key in keys)) or by_name

    def one(self, sender: Sender, found: list[Person], advice: str = "") -> Authors:
        """The person found, or a new one if there is no roster. Raises rather than guess."""
        key = sender.keys[0]
        if len(found) > 1:
            raise UnusableInput(f"{key!r} could be {' or '.join(p.id for p in found)}. {advice}")
        if not found and self.is_closed:
            raise UnusableInput(f"{key!r} is not on the roster. {advice}")
        if not found and not roster.slug(key):
            raise UnusableInput(f"{key!r} cannot be a student's ID")
        return Authors(sender, tuple(found or [self._newcomer(key)]))

    def _newcomer(self, key: str) -> Person:
        # Courses hold students whose id is only the slug of their file's name. They keep it.
        shortened = roster.slug(key).casefold()
        for old in self.find("id", shortened) if shortened not in self._keys else ():
            if not old.original and not old.anonymous:
                return replace(old, original=key)
        return Person(roster.id_for(key, self), original=key)
