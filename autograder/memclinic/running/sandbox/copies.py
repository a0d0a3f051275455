"""Finds other copies of this package in the folders that a sandbox is shown. Each has the checks."""

import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from memclinic import resources
from memclinic.running import concealed

NAME = resources.PACKAGE.name
PACKAGES = "lib*/python*/*-packages"
# Where a copy lies, from a folder of the path, a Python's prefix, conda's own, or one of projects.
PLACES = [
    *(f"{above}{NAME}" for above in ("", "autograder/", "*/autograder/", "src/*/autograder/")),
    *(f"{above}{PACKAGES}/{NAME}" for above in ("", "*/", "envs/*/")),
]


@cache
def among(shown: frozenset[Path]) -> set[Path]:
    """Each copy, and the checkout that it is part of."""
    found: set[Path] = set()
    for path in {path.resolve() for path in shown} - {Path("/sys")}:
        with suppress(OSError, zipfile.BadZipFile):
            found.update([path] if _is_archived_copy(path) else _copies_in(path))
    found.discard(resources.PACKAGE)
    checkouts = {copy.parents[1] for copy in found if copy.parent.name == "autograder"}
    checkouts = {checkout for checkout in checkouts if (checkout / "notebooks").is_dir()}
    parts = {checkout / name for checkout in checkouts for name in concealed.IN_A_CHECKOUT}
    return found | checkouts | parts


def _copies_in(folder: Path) -> list[Path]:
    """An editable install leaves a folder with the notebooks and docs alone."""
    named = (path for place in PLACES for path in folder.glob(place))
    return [p.resolve() for p in named if (p / "checks").is_dir() or (p / "bundled").is_dir()]


def _is_archived_copy(path: Path) -> bool:
    if not path.is_file() or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(f"{NAME}/checks/" in name for name in archive.namelist())
