"""What the LMS called each submission. Feedback and worksheets must go back under those names.

The records lie outside submitted/, where a student could hand in one of their own.
"""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.grading.layout import Course
from memclinic.grading.lms import canvas, folders, moodle
from memclinic.grading.lms.senders import Authors
from memclinic.grading.roster import Person
from memclinic.grading.submissions import RECEIPT


@dataclass(frozen=True)
class Origin:
    system: str
    name: str
    participant: str = ""  # the student's own number in Moodle, and never their group's
    upload: int = 0
    group: str = ""
    members: list[str] = field(default_factory=list)
    revealed: str = ""  # whose the work is, if it was collected without a name and then with one


def _folder(course: Course, lesson: str) -> Path:
    return course.state / "origins" / lesson


def of_lesson(course: Course, lesson: str, people: dict[str, Person]) -> dict[str, Origin]:
    found = {}
    for student in course.students(lesson):
        if record := storage.load(_folder(course, lesson) / f"{student}.json", "origin"):
            found[student] = Origin(**record["origin"])
        elif origin := _from_receipt(course, lesson, people.get(student, Person(student))):
            found[student] = origin
    return found


def _from_receipt(course: Course, lesson: str, person: Person) -> Origin | None:
    """For a submission that has no record here. The name counts only if it fits the student."""
    try:
        file = (storage.load(course.submitted / person.id / lesson / RECEIPT) or {}).get("file")
    except (UnusableInput, OSError):
        return None
    path = PurePosixPath(file[:1000] if isinstance(file, str) else "")
    for system in (moodle, canvas):
        if (sender := system.named(path)) and system.could_be(sender, person):
            return Origin(sender.system, sender.name, sender.participant, sender.upload)
    return None


class Holders:
    """Keeps one submission in one folder, when an LMS gives it both with a name and without."""

    def __init__(self, course: Course, lesson: str, people: dict[str, Person]) -> None:
        self._folder, self._people = _folder(course, lesson), people
        self._students = set(course.students(lesson))
        self._origins = of_lesson(course, lesson, people)
        self._by_mark = {_mark(origin): name for name, origin in self._origins.items()}
        self._by_owner = {o.revealed: name for name, o in self._origins.items() if o.revealed}

    def of(self, person: Person, attempts: list[Authors]) -> str:
        """The student in whose folder this person's work belongs."""
        if person.id in self._students:
            return person.id
        for authors in attempts:
            mark = _mark(_origin(person, authors))
            # In Canvas, a group's members share one upload.
            is_sender = not authors.group or authors.sender.keys[0] in person.aliases
            if (mark[1] or mark[2] and is_sender) and (name := self._by_mark.get(mark)):
                is_hidden = self._people.get(name, Person(name)).anonymous
                if is_hidden != person.anonymous:
                    return name
        return self._by_owner.get(person.id, person.id)

    def record(self, student: str, person: Person, authors: Authors) -> None:
        origin, earlier = _origin(person, authors), self._origins.get(student)
        revealed = person.id if student != person.id and not person.anonymous else ""
        if earlier and origin.system == folders.NAME:  # a file that came by email, perhaps
            origin = earlier
        origin = replace(origin, revealed=revealed or (earlier.revealed if earlier else ""))
        storage.save(self._folder / f"{student}.json", origin=asdict(origin))


def _origin(person: Person, authors: Authors) -> Origin:
    sender = authors.sender
    number = person.participant if authors.group else sender.participant
    members = [member.id for member in authors.people] if authors.group else []
    return Origin(sender.system, sender.name, number, sender.upload, authors.group, members)


def _mark(origin: Origin) -> tuple[str, str, int]:
    """What stays the same, whether names are shown or not."""
    return origin.system, origin.participant, origin.upload
