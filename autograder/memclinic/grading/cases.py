"""Whose case a submission must solve. The roster decides, and never the submission."""

from contextlib import suppress

from memclinic.checks.cases import packing
from memclinic.checks.cases.drawing import Owner
from memclinic.errors import UnusableInput
from memclinic.grading import roster
from memclinic.grading.layout import Course
from memclinic.grading.submissions import Submission


def owner_of(course: Course, work: Submission, answer: str) -> Owner:
    """Any ID that the roster has for this student alone will do: few know their number in Canvas."""
    code, people = course.code(work.lesson), {person.id: person for person in roster.load(course)}
    person = people.pop(work.student, roster.Person(work.student))
    others = {Owner(alias, code).key for other in people.values() for alias in other.aliases}
    usable = {Owner(alias, code).key: Owner(alias, code) for alias in person.aliases}
    known = {key: owner for key, owner in usable.items() if key not in others}
    with suppress(UnusableInput):  # the judge says what is wrong with it
        if (packed := packing.unpack(answer)) and packed.owner.key in known:
            return known[packed.owner.key]
    login = Owner(person.login, code)
    return login if login.key in known else Owner(person.id, code)
