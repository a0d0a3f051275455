"""What a client sends."""

import base64
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    ConfigDict,
    Field,
    RootModel,
    model_validator,
)

from memclinic.checks.cases import bank, packing
from memclinic.checks.cases.drawing import Case
from memclinic.checks.remote.wire.forms import (
    MB,
    MOST_INPUT_BYTES,
    MOST_SECONDS,
    Base64,
    Files,
    Form,
    Name,
    Source,
    Word,
    decoded_size,
    received,
    sent,
)
from memclinic.running import machine, programs, terminal
from memclinic.running.programs import Program


class Array(Form):
    dtype: Annotated[str, Field(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64))$")]
    shape: Annotated[list[Annotated[int, Field(ge=0, le=MOST_INPUT_BYTES)]], Field(max_length=8)]
    data: Base64

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if decoded_size(self.data) != math.prod(self.shape) * np.dtype(self.dtype).itemsize:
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
        if sum(decoded_size(array.data) for array in self.inputs.values()) > MOST_INPUT_BYTES:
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
                "files": sent(program.files or {}),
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
            files=received(self.files),
        )


class Request(RootModel[Annotated[CheckRequest | RunRequest, Field(discriminator="kind")]]):
    """The body of `POST /v1/jobs`, as `read(Request, body).root`."""

    model_config = ConfigDict(defer_build=True)
