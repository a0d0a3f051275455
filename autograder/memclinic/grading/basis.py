"""What a submission's scores were given for. The gradebook has the scores, and no place for this."""

import hashlib
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from memclinic import storage
from memclinic.checks import catalogue
from memclinic.grading import additions, questions, roster
from memclinic.grading.jobs import Outcome
from memclinic.grading.layout import Course
from memclinic.grading.questions import Question
from memclinic.grading.sheets import Mark
from memclinic.grading.submissions import Submission


@dataclass(frozen=True)
class Hold:
    """A mark by hand that was given for something which has changed since."""

    why: str
    by_hand: float | None
    extra: float | None

    def stands(self, mark: Mark | None) -> bool:
        """Until the instructor saves the same mark in Formgrader, or gives another in any way."""
        if not mark or not mark.flagged:
            return False
        return (mark.by_hand, mark.extra) == (self.by_hand, self.extra)


@dataclass(frozen=True)
class Basis:
    files: str  # a digest of what was handed in
    work: dict[str, str]  # by question, a digest of the work on it
    points: dict[str, float]
    conditions: dict[str, str] = field(default_factory=dict)  # see `Conditions`
    holds: dict[str, Hold] = field(default_factory=dict)
    old_comments: dict[str, str] = field(default_factory=dict)  # those on work that was replaced
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # without their cards
    notes: list[str] = field(default_factory=list)  # for the instructor


class Conditions:
    """All but the answers that decides a lesson's verdicts. Each digest is under its name in words."""

    def __init__(self, course: Course, lesson: str) -> None:
        judged = [q.name for q in questions.of(course.template(lesson)) if q.is_judged]
        self._common = {"the course's seed": digest(course.seed)} if judged else {}
        for name in judged:
            path = course.private / f"{name}.py"
            checks = path.read_bytes().splitlines() if path.is_file() else []
            self._common[f"the private checks of {name}"] = digest(checks)
            exercise = catalogue.find(name)
            self._common[f"the limits of {name}"] = digest((exercise.seconds, exercise.megabytes))
            self._common[f"the checks of {name}"] = exercise.digest  # an instructor's own
        has_cases = any(catalogue.find(name).project for name in judged)
        self._people = {p.id: p for p in roster.load(course)} if has_cases else None

    def of(self, student: str) -> dict[str, str]:
        if self._people is None:
            return self._common
        known_as = sorted(self._people.get(student, roster.Person(student)).aliases)
        return self._common | {"the student's IDs on the roster": digest(known_as)}


def digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]


def work_on(asked: list[Question], work: Submission) -> dict[str, str]:
    """Blank lines, trailing spaces and the places of added cells make no difference."""
    found = {}
    for question in asked:
        added = additions.bearing_on(question, asked, work.additions)
        texts = [work.texts.get(name, "") for name in question.blanks] + [a.text for a in added]
        lines = [line.rstrip() for text in texts for line in text.split("\n") if line.strip()]
        images = [image for each in added for image in each.images]
        # The instructor may have read in the file itself what we cannot show.
        unseen = work.unreadable or any(each.left_out for each in added)
        found[question.name] = digest((lines, images, work.digest if unseen else ""))
    return found


def save(course: Course, student: str, lesson: str, basis: Basis) -> None:
    """The cards are kept apart, as they are large and only feedback needs them."""
    cards = {name: outcome.html for name, outcome in basis.outcomes.items()}
    storage.save(_folder(course, student, lesson) / "cards.json", cards=cards)
    amend(course, student, lesson, basis)


def amend(course: Course, student: str, lesson: str, basis: Basis) -> None:
    """Save all but the cards."""
    folder = _folder(course, student, lesson)
    brief = {name: replace(outcome, html="") for name, outcome in basis.outcomes.items()}
    storage.save(folder / "basis.json", **asdict(replace(basis, outcomes=brief)))


def load(course: Course, student: str, lesson: str) -> Basis | None:
    """None if an earlier release graded it. Raises storage.Damaged."""
    path = _folder(course, student, lesson) / "basis.json"
    if (fields := storage.load(path)) is None:
        return None
    try:
        fields["holds"] = {name: Hold(**hold) for name, hold in fields["holds"].items()}
        fields["outcomes"] = {name: Outcome(**each) for name, each in fields["outcomes"].items()}
        return Basis(**fields)
    except (KeyError, TypeError, AttributeError):
        raise storage.Damaged(f"{path} is damaged.") from None


def with_cards(course: Course, student: str, lesson: str, basis: Basis) -> Basis | None:
    """None if they are not on record."""
    try:
        record = storage.load(_folder(course, student, lesson) / "cards.json", "cards")
    except storage.Damaged:
        return None
    if not record or record["cards"].keys() != basis.outcomes.keys():
        return None
    whole = {
        name: replace(basis.outcomes[name], html=html) for name, html in record["cards"].items()
    }
    return replace(basis, outcomes=whole)


def _folder(course: Course, student: str, lesson: str) -> Path:
    return course.state / "graded" / lesson / student
