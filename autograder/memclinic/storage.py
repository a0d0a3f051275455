"""All that the package stores for its users: whole files or nothing, and records with a format."""

import errno
import json
import os
import shutil
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from memclinic.errors import UnusableInput

FOLDER = ".memclinic"  # holds the records of a learner's or a course's folder
FORMAT = 1


class Damaged(UnusableInput):
    """The file is no record at all. One of another format is not damaged, and is never replaced."""


def write(path: Path, content: str | bytes) -> None:
    """A full disk or an interrupt leaves the old file as it was.

    A link is replaced and not followed, as a student may have planted it. To write through a
    user's own link, resolve the path first.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        if path.is_file() and not path.is_symlink():
            shutil.copymode(path, draft)
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows replaces no file that is open, as it briefly is to a reader or a virus scanner."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def write_all(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        write(folder / name, content)


def is_full(error: BaseException | str) -> bool:
    """By its words, as shutil.copytree and SQLite keep nothing else of the first error."""
    words = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")
    return any(each in str(error) for each in words)


def full_disk(error: BaseException, folder: Path | None = None) -> str:
    place = getattr(error, "filename", None) or folder
    where = f" for {place}" if place else ""
    return (
        f"The disk is full. No space left{where}. Nothing that was stored is lost: "
        "free some space, and run the command again."
    )


def write_new(path: Path, content: bytes) -> Path:
    """Write to `path`, or to a numbered name beside it if that holds something else."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    place = path
    while os.path.lexists(place):
        if place.is_file() and place.read_bytes() == content:
            return place
        place = next(numbered)
    write(place, content)
    return place


def save(path: Path, **fields: Any) -> None:
    write(path, json.dumps({"format": FORMAT, **fields}, indent=1) + "\n")


def load(path: Path, *required: str) -> dict[str, Any] | None:
    """A record's fields, or None if there is no such file."""
    try:
        fields = json.loads(path.read_bytes())
        if (found := fields.pop("format")) != FORMAT:
            raise UnusableInput(
                f"{path} has format {found!r}, and this memclinic reads format {FORMAT}. "
                "If a newer memclinic wrote it, upgrade this one."
            )
        return fields | {name: fields[name] for name in required}
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Damaged(f"{path} is damaged. Restore it from a backup.") from None


def load_entries(folder: Path, name: str) -> dict[str, Any]:
    """A table in a learner's folder. A damaged one is empty: none is needed to keep work safe."""
    try:
        record = load(folder / FOLDER / f"{name}.json", "entries")
        return dict(record["entries"]) if record else {}
    except (Damaged, OSError, ValueError, TypeError):
        return {}


def save_entries(folder: Path, name: str, entries: dict[str, Any]) -> None:
    save(folder / FOLDER / f"{name}.json", entries=entries)
