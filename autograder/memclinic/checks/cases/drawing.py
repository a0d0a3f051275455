"""Draws a case from a seed, and makes its files.

A seed must give the same case in every release. So choices come from SHA-256 and not from a
library's generator, and only from what the numbered bank holds.
"""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from memclinic.checks.cases import bank
from memclinic.checks.cases.bank import Bug, Edit, Files, Project, Variant
from memclinic.errors import UnusableInput

LATEST_BANK = 1  # a new course draws from it. A bare seed draws from bank 1, for ever
Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Case:
    """All that it takes to judge a project, in this release or a later one."""

    project: str
    bugs: tuple[str, ...]
    variant: Variant


@dataclass(frozen=True)
class Owner:
    """Whom a lesson's case is drawn for. A course's code begins with the number of its bank."""

    student: str = ""
    course: str = ""

    @property
    def key(self) -> str:
        """An ID is the same in capitals, and however its accents are stored."""
        return f"{self.course}/{unicodedata.normalize('NFKC', self.student).strip().casefold()}"


def course_code(secret: int) -> str:
    """Students see it, so it is a digest of the course's secret."""
    return f"{LATEST_BANK}-{_number(secret, 'course') % 16**10:010x}"


def of_owner(name: str, owner: Owner) -> Case:
    numbered = re.match(r"([1-9]\d{0,3})-", owner.course)
    if (edition := int(numbered[1]) if numbered else 1) > LATEST_BANK:
        raise UnusableInput("This course was made by a newer memclinic. Upgrade this one.")
    return draw(name, owner.key, bank.BUGS_IN_A_LESSON, edition)


def _number(*parts: object) -> int:
    text = "\0".join(map(str, parts))
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest())


def _pick(choices: Sequence[Choice], *parts: object) -> Choice:
    return choices[_number(*parts) % len(choices)]


def choose_project(seed: int, gpu: bool, edition: int = 1) -> str:
    projects = [p for p in map(bank.project, bank.project_names()) if p.bank <= edition]
    usable = [p.name for p in projects if gpu or "gpu" not in p.needs]
    return min(usable, key=lambda name: _number(seed, "project", name))


def draw(name: str, seed: int | str, count: int | None = None, edition: int = 1) -> Case:
    """With no `count`, the seed also decides between two bugs and three."""
    project = bank.project(name)
    held = [bug.id for bug in project.bugs.values() if bug.bank <= max(edition, project.bank)]
    shuffled = sorted(held, key=lambda bug: _number(seed, name, "bug", bug))
    bugs = shuffled[: count or _pick((2, 3), seed, name, "count")]
    choices = {**project.names, **{key: c.choices for key, c in project.constants.items()}}
    variant = {key: _pick(values, seed, name, "variant", key) for key, values in choices.items()}
    return Case(name, tuple(bugs), variant)


def bugs_of(case: Case) -> list[Bug]:
    known = bank.project(case.project).bugs
    if not set(case.bugs) <= set(known):
        raise UnusableInput("This case was drawn by a newer memclinic. Upgrade this one.")
    return [known[bug] for bug in case.bugs]


def variant_of(case: Case) -> Variant:
    """A name or constant that was added after the case was drawn keeps its written value."""
    return {**bank.project(case.project).as_written, **case.variant}


def files_of(case: Case, fixed: Sequence[str] = (), then: Sequence[Edit] = ()) -> Files:
    """The project with the case's bugs in it, apart from those that are `fixed`."""
    edits = [edit for bug in bugs_of(case) if bug.id not in fixed for edit in bug.edits]
    files = bank.edited(bank.project(case.project).files, [*edits, *then])
    return {path: varied(case, text) for path, text in files.items()}


def varied(case: Case, text: str) -> str:
    """Source text, with the case's names and constants."""
    project, variant = bank.project(case.project), variant_of(case)
    for key, constant in project.constants.items():
        text = text.replace(constant.spelled(constant.written), constant.spelled(variant[key]))
    return _renamed(project, variant, text)


def worded(case: Case, prose: str) -> str:
    """A report, hint or account, in which {{key}} stands for a constant's value."""
    variant = variant_of(case)
    for key in bank.project(case.project).constants:
        prose = prose.replace("{{" + key + "}}", str(variant[key]))
    return varied(case, prose).strip()


def _renamed(project: Project, variant: Variant, text: str) -> str:
    return re.sub(
        r"\w+", lambda word: variant[word[0]] if word[0] in project.names else word[0], text
    )
