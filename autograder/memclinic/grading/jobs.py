"""The unit of grading: one answer, with all that a machine anywhere needs in order to judge it."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from memclinic import storage
from memclinic.checks import catalogue, own
from memclinic.checks.bundles import Bundle
from memclinic.checks.cases.drawing import Owner
from memclinic.checks.exercise import Exercise
from memclinic.checks.judge import Status
from memclinic.checks.version import version


@dataclass(frozen=True)
class Job:
    exercise: str
    source: str
    seed: int
    private_checks: str
    version: str
    owner: Owner | None = None  # whose case the answer must solve
    # What the course has set or added, of which a worker knows nothing.
    seconds: float | None = None
    megabytes: float | None = None
    bundle: Bundle | None = None

    @classmethod
    def of(
        cls,
        exercise: Exercise,
        source: str,
        seed: int,
        private_checks: str = "",
        owner: Owner | None = None,
    ) -> "Job":
        posed = exercise.seconds, exercise.megabytes, exercise.bundle
        return cls(exercise.id, source, seed, private_checks, version(), owner, *posed)

    def posed(self) -> Exercise:
        """The exercise, on any machine."""
        found = own.exercise_of(self.bundle) if self.bundle else catalogue.ours()[self.exercise]
        return replace(found, seconds=self.seconds, megabytes=self.megabytes)

    @cached_property
    def key(self) -> str:
        """Differs if anything that decides the verdict does, so a kept outcome is never stale."""
        return hashlib.sha256(repr(self).encode()).hexdigest()


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str  # for the student
    reason: str = ""  # a kind of fault or a check's name, for counting
    html: str = ""
    confidential: str = ""  # for the instructor alone
    runner_failed: bool = False
    share: float = 0.0  # of the points, for a case of which some symptoms are solved
    held: str = ""  # why the instructor must look at the answer; its status is then not_run

    def score(self, most: float) -> float | None:
        """Of the points that the course gives. None is pending."""
        return {"passed": most, "failed": round(most * self.share, 4), "not_run": None}[self.status]

    def for_student(self) -> "Outcome":
        """A hold accuses nobody: the instructor may well find that all is in order."""
        if self.held:
            return Outcome("not_run", "Your instructor will mark this answer by hand.", "held")
        return replace(self, confidential="")

    @property
    def notice(self) -> str:
        is_plain = self.status != "not_run" or self.reason == "held"
        return f"{'' if is_plain else 'Not run. '}{self.for_student().message}"


def runner_failure(cause: str) -> Outcome:
    message = "The grading machine failed. This is no fault of the answer."
    if storage.is_full(cause):  # a compiler says so once for each file
        cause = (
            "No space left on the grading machine's disk. Free some in its temporary folder and "
            "its cache (~/.cache/memclinic, or MEMCLINIC_CACHE), and grade again."
        )
    return Outcome("not_run", message, confidential=cause, runner_failed=True)


def keep(folder: Path, job: Job, outcome: Outcome) -> None:
    if outcome.status != "not_run" or outcome.held:
        storage.save(folder / f"{job.key}.json", **asdict(outcome))


def recall(folder: Path, job: Job) -> Outcome | None:
    try:
        fields = storage.load(folder / f"{job.key}.json")
        return Outcome(**fields) if fields else None
    except (storage.Damaged, TypeError):  # it is judged again
        return None
