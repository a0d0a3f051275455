"""Version 1 of what a client and a runner say to each other, as JSON.

Neither side trusts the other, so each form checks all that it is given. `read` makes a form from
bytes, and a form's `model_dump_json()` makes the bytes.
"""

import base64
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    RootModel,
    ValidationError,
    model_validator,
)

from memclinic.checks.cases import bank, packing
from memclinic.checks.cases.drawing import Case
from memclinic.checks.exercise import Exercise
from memclinic.checks.verdicts import Result, Status, Verdict
from memclinic.errors import UnusableInput
from memclinic.memory.pictures import Picture, drawn_in_time
from memclinic.running import folders, machine, programs, terminal
from memclinic.running.folders import File
from memclinic.running.programs import Program, Run
from memclinic.running.reports.faults import Fault

LEARNER_HEADER = "X-Memclinic-Learner"
MB = 1 << 20
MOST_CHARACTERS = 200_000  # of one source text
MOST_FILES, MOST_FILE_BYTES = 200, 8 * MB  # of a working folder, in all
FILE_LIMIT = f"A cell's files are limited to {MOST_FILES}, of {MOST_FILE_BYTES // MB} MB in all"
MOST_INPUT_BYTES = 8 * MB  # of a program's arrays, in all
MOST_REQUEST_BYTES, MOST_REPLY_BYTES = 24 * MB, 48 * MB
MOST_SHOWN = 100_000  # characters of one text in a result, which is more than a card shows
MOST_SECONDS = 600
HELD = "held"  # the reason of a verdict that waits for the instructor


class Malformed(UnusableInput):
    """The bytes are not the form that was expected. The message names the first fault."""


def _encodable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _harmless(value: Any) -> Any:
    """Without the codes that steer a terminal, and without the middle of a very long text."""
    if not isinstance(value, str):
        return value
    if len(value) > MOST_SHOWN:
        value = f"{value[: MOST_SHOWN // 2 - 2]}\n…\n{value[-MOST_SHOWN // 2 + 2 :]}"
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", "\ufffd", _encodable(value))


def is_plain_path(path: str) -> bool:
    """Whether it stays inside a folder on every system, and names nothing hidden."""
    return folders.is_safe(path) and "/." not in f"/{path}"


def _base64(text: str) -> str:
    base64.b64decode(text, validate=True)
    return text


def _size(encoded: str) -> int:
    return len(encoded) * 3 // 4 - encoded[-2:].count("=")


Text = Annotated[str, BeforeValidator(_harmless)]
Source = Annotated[str, Field(max_length=MOST_CHARACTERS), BeforeValidator(_encodable)]
Word = Annotated[str, Field(pattern=r"^[\w.\-]{1,100}$")]
Name = Annotated[str, Field(pattern=r"^\w{1,100}$")]
Points = Annotated[int, Field(ge=0, le=100_000)]
Base64 = Annotated[str, AfterValidator(_base64)]


class Form(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


AnyForm = TypeVar("AnyForm", bound=BaseModel)


def read(form: type[AnyForm], content: bytes | str) -> AnyForm:
    try:
        return form.model_validate_json(content)
    except ValidationError as error:
        raise Malformed(first_fault(error)) from None


def first_fault(error: ValidationError) -> str:
    fault = error.errors(include_input=False)[0]
    place, said = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    return _harmless(f"{place[:100]}: {said[:300]}" if place else said[:300])


class FileForm(Form):
    content: Base64
    executable: bool = False


def _plain_files(files: dict[str, FileForm]) -> dict[str, FileForm]:
    for path in files:
        if not is_plain_path(path) or any(other.startswith(f"{path}/") for other in files):
            raise ValueError(f"a file cannot be called {path[:200]!r}")
    if sum(_size(file.content) for file in files.values()) > MOST_FILE_BYTES:
        raise ValueError(f"the files may hold {MOST_FILE_BYTES // MB} MB in all")
    return files


# By their paths, and oldest first, which is all that `make` needs to know of their times.
Files = Annotated[dict[str, FileForm], Field(max_length=MOST_FILES), AfterValidator(_plain_files)]


def _sent(files: Mapping[str, File]) -> dict[str, FileForm]:
    return {
        path: FileForm(content=base64.b64encode(file.content).decode(), executable=file.executable)
        for path, file in files.items()
    }


def _received(files: Mapping[str, FileForm]) -> dict[str, File]:
    return {path: File(base64.b64decode(f.content), f.executable) for path, f in files.items()}


def _fitting(files: Mapping[str, File]) -> tuple[dict[str, File], str]:
    """Those of a run's files that may be sent back, and a remark on any that are too many."""
    wanted = {n: file for n, file in files.items() if is_plain_path(n)}
    smallest = sorted(wanted, key=lambda name: len(wanted[name].content))
    sizes = accumulate(len(wanted[name].content) for name in smallest[:MOST_FILES])
    if not (over := smallest[sum(size <= MOST_FILE_BYTES for size in sizes) :]):
        return wanted, ""
    remark = f"{FILE_LIMIT}, so these were not brought back: {', '.join(over[:5])}."
    return {name: file for name, file in wanted.items() if name not in over}, remark


class Array(Form):
    dtype: Annotated[str, Field(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64))$")]
    shape: Annotated[list[Annotated[int, Field(ge=0, le=MOST_INPUT_BYTES)]], Field(max_length=8)]
    data: Base64

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if _size(self.data) != math.prod(self.shape) * np.dtype(self.dtype).itemsize:
            raise ValueError("the data does not fit the shape")
        self.array()  # an empty array's other sizes may still be too large for NumPy
        return self

    @classmethod
    def of(cls, array: np.ndarray) -> Self:
        data = base64.b64encode(array.astype(array.dtype.name).tobytes()).decode()
        return cls(dtype=array.dtype.name, shape=list(array.shape), data=data)

    def array(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.data), self.dtype).reshape(self.shape)


class Project(Form):
    """A case in a folder of its own, for `judging.judge(project.case(), project.files)`."""

    name: Word
    bugs: Annotated[list[Word], Field(max_length=3)]
    variant: dict[str, str | int | float]
    files: dict[str, Source]

    @model_validator(mode="after")
    def _could_be_drawn(self) -> Self:
        """A variant decides the sizes of inputs, which are made outside the sandbox."""
        if self.name not in bank.project_names():
            raise ValueError("there is no such project")
        known = bank.project(self.name)
        choices = {**known.names, **{key: c.choices for key, c in known.constants.items()}}
        drawable = all(value in choices.get(key, ()) for key, value in self.variant.items())
        if not drawable or not set(self.bugs) <= set(known.bugs):
            raise ValueError("no such case can be drawn")
        if packing.is_too_large(self.files):
            raise ValueError(packing.LIMIT)
        for path in self.files:
            if not packing.is_plain(path) or any(o.startswith(f"{path}/") for o in self.files):
                raise ValueError(f"a file cannot be called {path[:200]!r}")
        return self

    @classmethod
    def of(cls, case: Case, files: Mapping[str, str]) -> Self:
        variant, sources = dict(case.variant), packing.sources(dict(files))
        return cls(name=case.project, bugs=list(case.bugs), variant=variant, files=sources)

    def case(self) -> Case:
        return Case(self.name, tuple(self.bugs), dict(self.variant))


class CheckRequest(Form):
    """Answered by a `CheckResult`, or by a `GradedResult` if it is `graded`."""

    kind: Literal["check"] = "check"
    version: Word
    exercise: Word
    digest: Annotated[str, Field(max_length=100)] = ""  # of an instructor's own exercise
    source: Source = ""
    project: Project | None = None  # in place of `source`
    pictures: bool = True  # drawing takes time, and a terminal shows none
    graded: bool = False
    student: Annotated[str, Field(max_length=200)] = ""  # whose answer is graded

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.project and self.graded:
            raise ValueError("a case is graded from its answer cell")
        if self.project and bank.project(self.project.name).exercise.id != self.exercise:
            raise ValueError("the project belongs to another exercise")
        return self


class RunRequest(Form):
    """An `%%isolated` cell, with the files of its working folder. Answered by a `RunResult`."""

    kind: Literal["run"] = "run"
    version: Word
    language: Literal["python", "cpp", "cuda", "sh"]
    source: Source
    needs: Annotated[list[Word], Field(max_length=50)] = []
    guarded: bool = True
    seconds: Annotated[float, Field(gt=0, le=MOST_SECONDS)] | None = None
    inputs: Annotated[dict[Name, Array], Field(max_length=50)] = {}
    prelude: Annotated[dict[Word, Source], Field(max_length=100)] = {}
    extensions: Annotated[dict[Name, Source], Field(max_length=10)] = {}  # by module
    files: Files = {}

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if unknown := [need for need in self.needs if need not in machine.NEEDS]:
            raise ValueError(f"there is no need called {unknown[0]}")
        if sum(_size(array.data) for array in self.inputs.values()) > MOST_INPUT_BYTES:
            raise ValueError(f"the arrays may hold {MOST_INPUT_BYTES // MB} MB in all")
        if self.extensions and self.language != "python":
            raise ValueError("only Python can import an extension")
        return self

    @classmethod
    def of(cls, program: Program, version: str) -> Self:
        return cls.model_validate(
            {
                "version": version,
                "language": program.language,
                "source": program.source,
                "needs": program.needs,
                "guarded": program.guarded,
                "seconds": program.limits and min(program.limits.seconds, MOST_SECONDS),
                "inputs": {name: Array.of(array) for name, array in program.inputs.items()},
                "prelude": program.prelude,
                "files": _sent(program.files or {}),
                "extensions": {
                    name: own[f"{name}.cpp"] for name, own in program.extensions.items()
                },
            }
        )

    def program(self) -> Program:
        is_shell = self.language == terminal.LANGUAGE
        limits = terminal.LIMITS if is_shell else programs.default_limits(self.language, self.needs)
        return Program(
            self.language,
            self.source,
            inputs={name: array.array() for name, array in self.inputs.items()},
            needs=tuple(self.needs),
            guarded=self.guarded,
            limits=replace(limits, seconds=self.seconds or limits.seconds),
            prelude=self.prelude,
            extensions=programs.one_file_modules(self.extensions),
            files=_received(self.files),
        )


class Request(RootModel[Annotated[CheckRequest | RunRequest, Field(discriminator="kind")]]):
    """The body of `POST /v1/jobs`, as `read(Request, body).root`."""

    model_config = ConfigDict(defer_build=True)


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
            files=_sent(files),
        )

    def run(self) -> Run:
        output = [part if isinstance(part, str) else part.picture() for part in self.output]
        fault = self.fault.fault() if self.fault else None
        return Run(fault, self.not_run, output, caveat=self.caveat, files=_received(self.files))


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
    html: Annotated[str, BeforeValidator(_encodable)] = ""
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
