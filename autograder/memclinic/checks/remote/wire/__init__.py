"""Version 1 of what a client and a runner say to each other, as JSON.

Neither side trusts the other, so each form checks all that it is given. `read` makes a form from
bytes, and a form's `model_dump_json()` makes the bytes.
"""

from memclinic.checks.remote.wire.forms import (
    FILE_LIMIT,
    LEARNER_HEADER,
    MB,
    MOST_CHARACTERS,
    MOST_FILE_BYTES,
    MOST_FILES,
    MOST_INPUT_BYTES,
    MOST_REPLY_BYTES,
    MOST_REQUEST_BYTES,
    AnyForm,
    Form,
    Malformed,
    first_fault,
    is_plain_path,
    read,
)
from memclinic.checks.remote.wire.requests import CheckRequest, Project, Request, RunRequest
from memclinic.checks.remote.wire.results import (
    About,
    AnyResult,
    CheckResult,
    GradedResult,
    Job,
    Refusal,
    RunResult,
)

__all__ = [
    "About",
    "AnyForm",
    "AnyResult",
    "CheckRequest",
    "CheckResult",
    "FILE_LIMIT",
    "Form",
    "GradedResult",
    "Job",
    "LEARNER_HEADER",
    "MB",
    "MOST_CHARACTERS",
    "MOST_FILES",
    "MOST_FILE_BYTES",
    "MOST_INPUT_BYTES",
    "MOST_REPLY_BYTES",
    "MOST_REQUEST_BYTES",
    "Malformed",
    "Project",
    "Refusal",
    "Request",
    "RunRequest",
    "RunResult",
    "first_fault",
    "is_plain_path",
    "read",
]
