"""What a runner sends back."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from memclinic.checks.exercise import Exercise
from memclinic.checks.remote.wire.forms import (
    FILE_LIMIT,
    MOST_FILE_BYTES,
    MOST_FILES,
    Base64,
    Files,
    Form,
    Points,
    Text,
    Word,
    encodable,
    is_plain_path,
    received,
    sent,
)
from memclinic.checks.verdicts import Result, Status, Verdict
from memclinic.memory.pictures import Picture, drawn_in_time
from memclinic.running.folders import File
from memclinic.running.programs import Run
from memclinic.running.reports.faults import Fault

HELD = "held"  # the reason of a verdict that waits for the instructor


def _fitting(files: Mapping[str, File]) -> tuple[dict[str, File], str]:
    """Those of a run's files that may be sent back, and a remark on any that are too many."""
    wanted = {n: file for n, file in files.items() if is_plain_path(n)}
    smallest = sorted(wanted, key=lambda name: len(wanted[name].content))
    sizes = accumulate(len(wanted[name].content) for name in smallest[:MOST_FILES])
    if not (over := smallest[sum(size <= MOST_FILE_BYTES for size in sizes) :]):
        return wanted, ""
    remark = f"{FILE_LIMIT}, so these were not brought back: {', '.join(over[:5])}."
    return {name: file for name, file in wanted.items() if name not in over}, remark


@dataclass(frozen=True, repr=False)
class _Received(Picture):
    text: str
    image: bytes

    @property
    def png(self) -> bytes:  # type: ignore[override]
        return self.image

    def __str__(self) -> str:
        return self.text


class Drawing(Form):
    text: Text
    png: Base64

    @classmethod
    def of(cls, picture: Picture | None) -> Self | None:
        if picture is None:
            return None
        try:
            return cls(text=str(picture), png=base64.b64encode(picture.png).decode())
        except Exception:  # what a broken answer reports may be undrawable, and the verdict stands
            return None

    def picture(self) -> Picture:
        return _Received(self.text, base64.b64decode(self.png))


class FaultForm(Form):
    kind: Text
    headline: Text
    detail: Text = ""
    lines: dict[int, Text] = {}
    picture: Drawing | None = None
    log: Text = ""

    @classmethod
    def of(cls, fault: Fault | None, pictures: bool) -> Self | None:
        if fault is None:
            return None
        return cls(
            kind=fault.kind,
            headline=fault.headline,
            detail=fault.detail,
            lines=fault.lines,
            picture=Drawing.of(fault.picture) if pictures else None,
            log=fault.log,
        )

    def fault(self) -> Fault:
        picture = self.picture.picture() if self.picture else None
        return Fault(self.kind, self.headline, self.detail, dict(self.lines), picture, self.log)


class RunResult(Form):
    """What a card shows of a run. What a driver observed stays on the runner."""

    kind: Literal["run"] = "run"
    fault: FaultForm | None = None
    not_run: Text | None = None
    output: Annotated[list[Text | Drawing], Field(max_length=200)] = []
    caveat: Text = ""
    files: Files = {}  # those that the program made or changed in its working folder

    @classmethod
    def of(cls, run: Run, pictures: bool = True) -> Self:
        files, remark = _fitting(run.files)
        parts = (
            part if isinstance(part, str) else Drawing.of(part if pictures else None)
            for part in (drawn_in_time(run.output) if pictures else run.output)
        )
        return cls(
            fault=FaultForm.of(run.fault, pictures),
            not_run=run.not_run,
            output=[part for part in parts if part],
            caveat=f"{run.caveat} {remark}".strip(),
            files=sent(files),
        )

    def run(self) -> Run:
        output = [part if isinstance(part, str) else part.picture() for part in self.output]
        fault = self.fault.fault() if self.fault else None
        return Run(fault, self.not_run, output, caveat=self.caveat, files=received(self.files))


class Row(Form):
    contract: Text
    fault: FaultForm | None = None
    points: Points = 0
    remark: Text = ""


class CheckResult(Form):
    kind: Literal["check"] = "check"
    status: Status
    points: Points | None
    message: Text
    reason: Text = ""  # a kind of fault or a check's name, for counting
    broken: bool = False
    run: RunResult = Field(default_factory=RunResult)
    rows: Annotated[list[Row], Field(max_length=200)] = []
    changes: Text = ""
    # The limits that it was judged with, where they are not the usual ones.
    seconds: float | None = None
    megabytes: float | None = None

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        failed = bool(self.run.fault or any(row.fault for row in self.rows))
        if failed != (self.status == "failed") or self.status == "passed" and not self.rows:
            raise ValueError("the status does not follow from the checks")
        if self.status == "not_run" and not self.message:
            raise ValueError("it does not say why the answer was not run")
        return self

    @classmethod
    def of(cls, verdict: Verdict, pictures: bool = True) -> Self:
        def row(result: Result) -> Row:
            is_shown = result.fault is verdict.fault or bool(verdict.exercise.project)
            fault = FaultForm.of(result.fault, pictures and is_shown)
            return Row(
                contract=result.contract, fault=fault, points=result.points, remark=result.remark
            )

        return cls(
            status=verdict.status,
            points=verdict.points,
            message=verdict.message,
            reason=verdict.fault.kind if verdict.fault else HELD if verdict.held else "",
            broken=verdict.broken,
            run=RunResult.of(verdict.run, pictures=pictures),
            rows=list(map(row, verdict.results)),
            changes=verdict.changes,
            seconds=verdict.exercise.seconds,
            megabytes=verdict.exercise.megabytes,
        )

    @classmethod
    def not_run(cls, why: str) -> Self:
        return cls(status="not_run", points=None, message=why)

    def verdict(self, exercise: Exercise, source: str) -> Verdict:
        results = [
            Result(row.contract, row.fault.fault() if row.fault else None, row.points, row.remark)
            for row in self.rows
        ]
        not_run = self.message if self.status == "not_run" else None
        held = self.message if not_run and self.reason == HELD else ""
        return Verdict(
            exercise, source, self.run.run(), results, not_run, self.broken, self.changes, held
        )


class GradedResult(Form):
    """Grading's outcome, without the part that is for the instructor alone."""

    kind: Literal["graded"] = "graded"
    status: Status
    message: Text
    reason: Text = ""
    html: Annotated[str, BeforeValidator(encodable)] = ""
    share: Annotated[float, Field(ge=0, le=1)] = 0.0  # of the points
    held: Text = ""  # why the instructor should look before the score counts


AnyResult = CheckResult | RunResult | GradedResult


class Job(Form):
    """The reply to `POST /v1/jobs` and to `GET /v1/jobs/ID`."""

    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_\-]{1,100}$")]
    state: Literal["queued", "running", "done"]
    position: Annotated[int, Field(ge=0)] | None = None  # while queued; 1 is next
    result: Annotated[AnyResult, Field(discriminator="kind")] | None = None


class About(Form):
    """The reply to `GET /v1/runner`."""

    version: Word
    hardware: Text
    lacking: dict[Word, Text]  # by need, why the runner does not meet it
    limits: dict[str, Any] = {}
    you: Text = ""


class Refusal(Form):
    error: Text
    message: Text
