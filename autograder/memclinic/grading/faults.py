"""Turns trouble with a course's files or gradebook into one sentence."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nbgrader.api import InvalidEntry, MissingEntry
from sqlalchemy.exc import SQLAlchemyError
from tornado.log import app_log

from memclinic import storage
from memclinic.errors import RunnerFault, UnusableInput


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    was_off, app_log.disabled = app_log.disabled, True  # nbgrader logs a traceback, then raises
    try:
        yield
    except (OSError, SQLAlchemyError, InvalidEntry) as error:
        raise RunnerFault(_account(error, folder)) from None
    except MissingEntry as error:
        raise UnusableInput(
            f"{error}. Run `nbgrader generate_assignment --force` for it."
        ) from None
    finally:
        app_log.disabled = was_off


def _account(error: BaseException, folder: Path) -> str:
    if isinstance(error, InvalidEntry):
        error = error.__context__ or error
    cause = getattr(error, "orig", error)
    # SQLite has other words for a full disk, by the step at which it meets one.
    no_room = isinstance(error, SQLAlchemyError) and shutil.disk_usage(folder).free == 0
    if no_room or storage.is_full(cause):
        return storage.full_disk(cause, folder)
    return f"{cause}. What was finished is kept: mend this and run again."
