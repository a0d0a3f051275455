"""Files that the package keeps in a course folder. None is ever seen half written."""

import json
import os
import threading
from pathlib import Path
from typing import Any

from memclinic.errors import UnusableInput

FORMAT = 1


def write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, **fields: Any) -> None:
    write(path, json.dumps({"format": FORMAT, **fields}, indent=1) + "\n")


def load(path: Path, *required: str) -> dict[str, Any] | None:
    """A record's fields, or None if there is no such file."""
    try:
        fields = json.loads(path.read_bytes())
        if fields.pop("format") != FORMAT:
            raise UnusableInput(f"{path} was written by a newer memclinic. Upgrade this one.")
        return fields | {name: fields[name] for name in required}
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UnusableInput(f"{path} is damaged. Restore it from a backup.") from None
