"""The limits and the kinds of field that requests and results share."""

import base64
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from memclinic.errors import UnusableInput
from memclinic.running import folders
from memclinic.running.folders import File

LEARNER_HEADER = "X-Memclinic-Learner"
MB = 1 << 20
MOST_CHARACTERS = 200_000  # of one source text
MOST_FILES, MOST_FILE_BYTES = 200, 8 * MB  # of a working folder, in all
FILE_LIMIT = f"A cell's files are limited to {MOST_FILES}, of {MOST_FILE_BYTES // MB} MB in all"
MOST_INPUT_BYTES = 8 * MB  # of a program's arrays, in all
MOST_REQUEST_BYTES, MOST_REPLY_BYTES = 24 * MB, 48 * MB
MOST_SHOWN = 100_000  # characters of one text in a result, which is more than a card shows
MOST_SECONDS = 600


class Malformed(UnusableInput):
    """The bytes are not the form that was expected. The message names the first fault."""


def encodable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _harmless(value: Any) -> Any:
    """Without the codes that steer a terminal, and without the middle of a very long text."""
    if not isinstance(value, str):
        return value
    if len(value) > MOST_SHOWN:
        value = f"{value[: MOST_SHOWN // 2 - 2]}\n…\n{value[-MOST_SHOWN // 2 + 2 :]}"
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", "\ufffd", encodable(value))


def is_plain_path(path: str) -> bool:
    """Whether it stays inside a folder on every system, and names nothing hidden."""
    return folders.is_safe(path) and "/." not in f"/{path}"


def _base64(text: str) -> str:
    base64.b64decode(text, validate=True)
    return text


def decoded_size(encoded: str) -> int:
    return len(encoded) * 3 // 4 - encoded[-2:].count("=")


Text = Annotated[str, BeforeValidator(_harmless)]
Source = Annotated[str, Field(max_length=MOST_CHARACTERS), BeforeValidator(encodable)]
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
    if sum(decoded_size(file.content) for file in files.values()) > MOST_FILE_BYTES:
        raise ValueError(f"the files may hold {MOST_FILE_BYTES // MB} MB in all")
    return files


# By their paths, and oldest first, which is all that `make` needs to know of their times.
Files = Annotated[dict[str, FileForm], Field(max_length=MOST_FILES), AfterValidator(_plain_files)]


def sent(files: Mapping[str, File]) -> dict[str, FileForm]:
    return {
        path: FileForm(content=base64.b64encode(file.content).decode(), executable=file.executable)
        for path, file in files.items()
    }


def received(files: Mapping[str, FileForm]) -> dict[str, File]:
    return {path: File(base64.b64decode(f.content), f.executable) for path, f in files.items()}
