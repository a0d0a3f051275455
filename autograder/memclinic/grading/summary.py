"""The instructor's view of the whole course: what waits for them, each total, and each exercise."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nbgrader.api import MissingEntry

from memclinic import storage, templates
from memclinic.errors import UnusableInput
from memclinic.grading import marking, roster, standing
from memclinic.grading.layout import Course
from memclinic.grading.standing import Standing

PAGE = "summary.html"
URGENCY = ("held", "outdated", "pending")


@dataclass
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    by_hand: int = 0


@dataclass(frozen=True)
class Wait:
    """Why some totals cannot be given out."""

    status: str
    lesson: str
    question: str  # empty if it is the whole submission
    why: str


def waits_of(lesson: str, now: Standing) -> list[Wait]:
    if now.status == "outdated" or not now.sheet:
        return [Wait(now.status, lesson, "", now.why)]
    return [
        Wait(status, lesson, name, why)
        for status, reasons in (("held", now.held), ("pending", now.pending))
        for name, why in reasons.items()
    ]


class Summary:
    """Made from what is stored, so it is whole whichever lessons were graded last."""

    def __init__(self, course: Course, gradebook: Any) -> None:
        self.course = course
        self.standings: dict[str, dict[str, Standing]] = {}  # by lesson and student
        self.unreadable: dict[str, str] = {}  # by lesson, why
        for lesson in course.lessons():
            try:
                if found := standing.of_lesson(course, gradebook, lesson):
                    self.standings[lesson] = found
            except (UnusableInput, MissingEntry) as error:
                self.unreadable[lesson] = str(error)
        listed = roster.load(course)
        self.ids = {person.id: person.given_id for person in listed}
        people = {person.id: (person.last, person.first) for person in listed}
        for student in gradebook.students:
            if student.last_name or student.first_name or student.id not in people:
                people[student.id] = (student.last_name or "", student.first_name or "")
        everyone = (people.keys() - {p.id for p in listed if p.anonymous}).union(
            *self.standings.values()
        )
        names = {each: ", ".join(filter(None, people.get(each, ()))) for each in everyone}
        self.names = dict(sorted(names.items(), key=lambda p: ((p[1] or p[0]).casefold(), p[0])))

    def waits(self) -> dict[Wait, list[str]]:
        """Each with its students. The rarest come first, as they are the easiest to overlook."""
        found = defaultdict(list)
        for lesson, student, now in self._submissions():
            for wait in waits_of(lesson, now):
                found[wait].append(student)
        return dict(sorted(found.items(), key=lambda p: (URGENCY.index(p[0].status), len(p[1]))))

    def notes(self) -> list[tuple[str, str, str]]:
        return [
            (student, lesson, note)
            for lesson, student, now in self._submissions()
            for note in (now.basis.notes if now.basis else [])
        ]

    def write(self) -> Path:
        most = {
            lesson: next((sum(s.sheet.points.values()) for s in found.values() if s.sheet), None)
            for lesson, found in self.standings.items()
        }
        page = templates.render(
            PAGE,
            names=self.names, ids=self.ids, standings=self.standings, most=most, unreadable=self.unreadable,
            waits=self.waits(), notes=self.notes(), tallies=self._tallies(), link=self._link,
            handed_in=lambda who: [found[who] for found in self.standings.values() if who in found],
        )  # fmt: skip
        storage.write(self.course.folder / PAGE, page)
        return self.course.folder / PAGE

    def _submissions(self) -> list[tuple[str, str, Standing]]:
        return [
            (lesson, student, found[student])
            for lesson, found in self.standings.items()
            for student in self.names
            if student in found
        ]

    def _link(self, student: str, lesson: str) -> str:
        page = self.course.feedback / student / lesson / f"{lesson}.html"
        if not page.is_relative_to(self.course.folder):
            return page.as_uri()
        return quote(str(page.relative_to(self.course.folder)))

    def _tallies(self) -> dict[str, Tally]:
        tallies: dict[str, Tally] = {}
        for lesson, found in self.standings.items():
            for name in marking.exercises_of(self.course.template(lesson)):
                tallies[name] = Tally()
                for now in found.values():
                    _count(tallies[name], name, now)
        return tallies


def _count(tally: Tally, name: str, now: Standing) -> None:
    if not (now.sheet and now.basis and (mark := now.sheet.marks.get(name))):
        return
    tally.by_hand += mark.by_hand is not None
    if mark.automatic is None:
        tally.statuses["not_run"] += 1
    elif outcome := now.basis.outcomes.get(name):
        tally.statuses[outcome.status] += 1
        if outcome.status == "failed":
            tally.reasons[outcome.reason] += 1
            tally.examples.setdefault(outcome.reason, outcome.confidential or outcome.message)
    else:  # an earlier release kept only the score
        tally.statuses["passed" if mark.automatic == now.basis.points.get(name) else "failed"] += 1
