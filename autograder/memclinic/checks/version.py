"""The one digest by which `progress` and `grade` know that a kept verdict is stale."""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from memclinic import resources

LITTER = ("__pycache__", "Thumbs.db", "desktop.ini")


@cache
def version() -> str:
    """Covers the whole package and its data, so that nothing which decides a verdict is missed.

    It is the same in a checkout and in a wheel that was built from it, and on Windows, where git
    may change line ends and paths sort without regard to case.
    """
    digest = hashlib.sha256()
    for folder in (resources.PACKAGE, resources.DATA):
        for path in _files(folder):
            digest.update(path.relative_to(folder).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return digest.hexdigest()[:20]


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name.startswith(".") or path.name in LITTER or path == resources.ROOT:
            continue
        if path.is_dir():
            yield from _files(path)
        else:
            yield path
