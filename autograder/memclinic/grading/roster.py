"""Who is in the class, and by what names each LMS knows them."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.grading import spreadsheets, workbooks
from memclinic.grading.layout import Course
from memclinic.grading.spreadsheets import folded

HEADINGS = {
    "id": "id",
    "number": "studentid idnumber studentnumber sisuserid userid",
    "login": "username login loginid sisloginid netid",
    "email": "email emailaddress mail",
    "canvas": "canvasuserid",
    "first": "firstname givenname first",
    "last": "lastname surname familyname last",
    "name": "name fullname student studentname",
    "section": "section",
    "participant": "identifier",
    "group": "group groupname team teamname",
}
COLUMNS = {heading: name for name, headings in HEADINGS.items() for heading in headings.split()}
KEYS = ("id", "login", "number", "email", "canvas")  # the first that a row has is its ID
SAFE_ID = re.compile(r"\w[\w.@+-]{0,99}")
LONGEST_ID = 200  # bytes
PARTICIPANT = re.compile(r"participant\s*\d+", re.I)


@dataclass(frozen=True)
class Person:
    id: str  # the folder's name, and the gradebook's key
    first: str = ""
    last: str = ""
    email: str = ""
    login: str = ""
    number: str = ""
    canvas: str = ""
    section: str = ""
    participant: str = ""  # Moodle's number for this person in one assignment
    listed: bool = False  # on a roster, and not only seen in a download
    original: str = ""  # the ID as it was given, which may not do for a folder
    group: str = ""  # in one assignment
    anonymous: bool = False  # known only by a number that the LMS made up for one assignment

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}".strip()

    @property
    def given_id(self) -> str:
        return self.original or self.id

    @property
    def aliases(self) -> set[str]:
        known = (self.id, self.original, self.email, self.login, self.number, self.canvas)
        return {alias.casefold() for alias in known if alias}

    @property
    def spellings(self) -> set[str]:
        """The name in both orders, folded."""
        return {folded(self.name), folded(self.last + self.first)} - {""}

    def is_called(self, name: str) -> bool:
        return folded(name) in self.spellings


def slug(text: str) -> str:
    """Fit for a folder's name. Two texts may have the same."""
    text = unicodedata.normalize("NFC", text)
    return re.sub(r"[^\w.@+-]+", "-", text).lstrip(".@+-").rstrip("-")[:100]


def id_for(key: str, taken: Container[str] = ()) -> str:
    """The key itself if a folder can have that name. `taken` holds ids in lower case.

    Any other gets a digest after a tilde. No key that is used as it is has a tilde.
    """
    name, salted = key, key.casefold()
    fits = bool(SAFE_ID.fullmatch(key)) and len(key.encode()) <= LONGEST_ID
    while not fits or name.casefold() in taken:
        digest = hashlib.sha256(salted.encode(errors="replace")).hexdigest()
        name, salted, fits = f"{slug(key)[:40] or 'id'}~{digest[:8]}", digest, True
    return name


def participant(number: str) -> Person:
    """A student whom Moodle's blind marking hides."""
    return Person(f"participant-{number}", participant=number, anonymous=True)


def read(path: Path) -> list[Person]:
    rows = spreadsheets.read(path, COLUMNS)
    students = [(place, row) for place, row in rows if not _is_points(row)]
    from_canvas = len(students) < len(rows) or all(
        row.get("id", "").isdigit() and "section" in row and row.keys() & {"name", "last"}
        for _, row in rows
    )
    names = Counter(folded(row.get("name", "")) for _, row in students)
    people: dict[str, Person] = {}
    for place, row in students:
        try:
            person = _person(row, from_canvas, names[folded(row.get("name", ""))] > 1)
        except UnusableInput as cause:
            raise UnusableInput(f"{path}, {place}: {cause}") from None
        earlier = people.setdefault(person.id.casefold(), person)
        if replace(earlier, section="", group="") != replace(person, section="", group=""):
            raise UnusableInput(f"{path}, {place}: another student has the ID {person.given_id!r}.")
        if earlier.group != person.group:  # in two groups, and so in neither
            people[person.id.casefold()] = replace(earlier, group="")
    if not people:
        raise UnusableInput(f"{path} lists no students.")
    return list(people.values())


def _is_points(row: dict[str, str]) -> bool:
    return "Points Possible" in (row.get("name"), row.get("last"))


def _person(row: dict[str, str], from_canvas: bool, has_namesake: bool) -> Person:
    keys = [row[name] for name in KEYS if name in row]
    number = re.sub(r"\D", "", row.get("participant", ""))[:20]
    name = "" if PARTICIPANT.fullmatch(row.get("name", "")) else row.get("name", "")
    first, last = split_name(name)
    details: dict[str, Any] = {
        "first": row.get("first", first), "last": row.get("last", last), "listed": True,
        "section": row.get("section", ""), "group": row.get("group", ""), "participant": number,
    }  # fmt: skip
    if not keys and PARTICIPANT.fullmatch(row.get("participant", "")):
        # A worksheet shows no IDs under blind marking, or if the site hides them.
        named = slug(name) and not has_namesake
        return replace(
            Person(id_for(slug(name).lower())) if named else participant(number), **details
        )
    if not keys:
        raise UnusableInput("there is no ID, username or email address.")
    if any(re.fullmatch(r"\d(?:[.,]\d+)?E\+\d+", key, re.I) for key in keys):
        raise UnusableInput("an ID was rounded. Format its column as text.")
    if workbooks.DATE in keys:
        raise UnusableInput("an ID was turned into a date. Format its column as text.")
    if not _could_be_an_id(keys[0], alone=len(row) == 1):
        raise UnusableInput(
            f"{keys[0][:80]!r} cannot be an ID. If this row is not a student's, delete it."
        )
    safe = id_for(keys[0])
    return Person(
        safe, email=row.get("email", ""), login=row.get("login", ""), number=row.get("number", ""),
        canvas=row.get("canvas", row.get("id", "") * from_canvas),
        original=keys[0] * (safe != keys[0]), **details,
    )  # fmt: skip


def _could_be_an_id(key: str, alone: bool) -> bool:
    """A note under the table, a spreadsheet's error or a row split at the wrong place is none."""
    is_note = " " in key and (alone or ":" in key) or folded(key) in ("total", "totals")
    is_broken = re.search(r'[,;|"]|^[.=]|^#[A-Z/]+[!?A]$|^#DIV', key) or not key.isprintable()
    return bool(folded(key)) and len(key) <= 100 and not is_note and not is_broken


def split_name(name: str) -> tuple[str, str]:
    """First and last, from "Last, First" or "First Last"."""
    if "," in name:
        last, _, first = name.partition(",")
    else:
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()


def merge(known: list[Person], listed: list[Person]) -> list[Person]:
    """Add a roster. Someone already known keeps their id, and so their folder and their marks."""
    people = {person.id: person for person in known}
    taken, claimed = {person.id.casefold() for person in known}, set[str]()
    by_alias, by_name = defaultdict(list), defaultdict(list)
    for old in known:
        for alias in old.aliases:
            by_alias[alias].append(old)
        for spelling in () if old.anonymous else old.spellings:
            by_name[spelling].append(old)
    names = Counter(spelling for person in listed for spelling in person.spellings)
    given = {alias for person in listed for alias in person.aliases}
    for person in listed:
        same = [old for alias in sorted(person.aliases) for old in by_alias[alias]]
        if not same and person.original and (shortened := slug(person.original).casefold()):
            # A file's name with such characters once gave its student this id.
            older = by_alias[shortened] if shortened not in given else []
            same = [old for old in older if not old.listed and not old.original]
        if not same and not person.anonymous and names[folded(person.name)] == 1:
            namesakes = by_name[folded(person.name)]
            same = [o for o in namesakes if not o.listed or _has_no_id(o) or _has_no_id(person)]
        same = [old for old in dict.fromkeys(same) if old.id not in claimed]
        same = [old for old in same if old.id == person.id] or same
        if len(same) > 1:  # one student's number in Canvas can be another's in the registry
            same = [old for old in same if _agree(old, person)]
        if len(same) == 1:
            claimed.add(same[0].id)
            person = _updated(same[0], person)
        elif person.id.casefold() in taken:
            person = replace(person, id=id_for(person.given_id, taken), original=person.given_id)
        taken.add(person.id.casefold())
        people[person.id] = person
    return list(people.values())


def _has_no_id(person: Person) -> bool:
    """Whether their id was made from their name."""
    return len(person.aliases) == 1 and person.id == slug(person.name).lower()


def _agree(old: Person, new: Person) -> bool:
    pairs = ((getattr(old, name), getattr(new, name)) for name in KEYS[1:])
    return any(ours and ours.casefold() == theirs.casefold() for ours, theirs in pairs)


def _updated(old: Person, new: Person) -> Person:
    news: dict[str, Any] = {name: value for name, value in asdict(new).items() if value}
    is_other = new.given_id.casefold() not in {old.id.casefold(), old.given_id.casefold()}
    if new.original and slug(new.original) == old.id:
        is_other = False
    else:
        news["original"] = old.original if old.listed or not is_other else ""
    if is_other and not _has_no_id(new) and new.given_id != new.canvas:
        news.setdefault("number", old.number or new.given_id)
    del news["id"]
    return replace(old, **news)


def load(course: Course) -> list[Person]:
    fields = storage.load(course.state / "roster.json", "people")
    return [Person(**person) for person in fields["people"]] if fields else []


def save(course: Course, people: list[Person]) -> None:
    lasting = [asdict(replace(person, participant="", group="")) for person in people]
    storage.save(course.state / "roster.json", people=lasting)
    with course.gradebook() as gradebook:
        present = {s.id: (s.first_name, s.last_name, s.email) for s in gradebook.students}
        for person in people:
            details = {"first_name": person.first, "last_name": person.last, "email": person.email}
            if present.get(person.id) != tuple(value or None for value in details.values()):
                given = {name: value for name, value in details.items() if value}
                gradebook.update_or_create_student(person.id, **given)
