"""The files of a working folder, as they travel with a program and come back with its run.

A mapping of files is ordered from the oldest to the newest. `make` needs only that order, and the
clocks of two machines need not agree.
"""

import os
import re
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from memclinic.errors import UnusableInput

MOST_FILES = 500
MOST_BYTES = 16 << 20
MOST_LOOKED_AT = 20 * MOST_FILES
MOST_NAME_BYTES = 240
STEP_NS = 1_000_000  # between the times of two files
# What one of Linux, macOS and Windows would refuse, or would take for another place.
UNSAFE_PART = re.compile(
    r'|.*[\x00-\x1f\\:*?"<>|\ud800-\udfff].*|.*[. ]|(con|prn|aux|nul|com\d|lpt\d)(\..*)?',
    re.I | re.S,
)
# What a build makes fits only the machine and the folder that it was made in, so it never travels.
COMPILED = (b"\x7fELF", b"!<arch>\n", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\x00")
OF_A_BUILD = re.compile(r"__pycache__|build|CMakeFiles|CMakeCache\.txt|.*\.egg-info")


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False


def is_safe(name: str) -> bool:
    """Whether `name` stays inside a folder, on every system."""
    if len(name.encode(errors="replace")) > MOST_NAME_BYTES:
        return False
    return not any(map(UNSAFE_PART.fullmatch, name.split("/")))


def is_of_a_build(path: Path) -> bool:
    """Whether it is a build's own folder, or a compiled file."""
    if OF_A_BUILD.fullmatch(path.name):
        return True
    if os.path.isdir(path):
        has = {name: os.path.exists(path / name) for name in ("CMakeCache.txt", "CMakeLists.txt")}
        return has["CMakeCache.txt"] and not has["CMakeLists.txt"]
    with suppress(OSError):
        if stat.S_ISREG(path.lstat().st_mode):
            with path.open("rb") as file:
                return file.read(8).startswith(COMPILED)
    return False


def check(files: Mapping[str, File]) -> None:
    if len(files) > MOST_FILES:
        raise UnusableInput(f"There are {len(files):,} files, and the limit is {MOST_FILES}.")
    if sum(len(file.content) for file in files.values()) > MOST_BYTES:
        raise UnusableInput(f"The files are over the limit of {MOST_BYTES >> 20} MB in all.")
    for name in files:
        if not is_safe(name):
            raise UnusableInput(f"{name[:MOST_NAME_BYTES]!r} cannot be the name of a file.")
        if clash := files.keys() & map(str, PurePosixPath(name).parents):
            raise UnusableInput(f"{clash.pop()!r} is the name of both a file and a folder.")


def read(
    folder: Path, unchanged: Mapping[str, tuple[int, ...]] | None = None
) -> tuple[dict[str, File], list[str]]:
    """The files that fit, of which the smallest are taken first, and the names of the others.

    Links are not followed, and builds are passed over. A file is skipped if `unchanged` has its present stamp.
    """
    found = dict(islice(_entries(folder), MOST_LOOKED_AT + 1))
    left_out = ["..."] if len(found) > MOST_LOOKED_AT else []
    files: dict[str, File] = {}
    room = MOST_BYTES
    for name, status in sorted(found.items(), key=lambda pair: (pair[1].st_size, pair[0])):
        if stat.S_ISDIR(status.st_mode) or unchanged and unchanged.get(name) == _stamp(status):
            continue
        fits = status.st_size <= room and len(files) < MOST_FILES
        if not (fits and stat.S_ISREG(status.st_mode) and is_safe(name)):
            left_out.append(name)
            continue
        try:
            with open(folder / name, "rb") as file:
                files[name] = File(file.read(status.st_size), bool(status.st_mode & stat.S_IXUSR))
        except OSError:
            left_out.append(name)
        else:
            room -= status.st_size
    by_age = sorted(files, key=lambda name: (found[name].st_mtime_ns, name))
    return {name: files[name] for name in by_age}, sorted(left_out)


def write(folder: Path, files: Mapping[str, File]) -> None:
    check(files)
    root = folder.resolve()
    for name in files:
        if (root / name).resolve() != root / name:
            raise UnusableInput(f"{folder / name} leads through a link, so no file was written.")
    for name, file in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        mode = path.stat().st_mode & 0o666
        path.chmod(mode | (mode & 0o444) >> 2 if file.executable else mode)
    # The times are in the past, so that whatever is written next is newer than all of them.
    start = time.time_ns() - (len(files) + 10) * STEP_NS
    for number, name in enumerate(files):
        os.utime(root / name, ns=(start + number * STEP_NS,) * 2)


def stamps(folder: Path) -> dict[str, tuple[int, ...]]:
    """For each file, something that changes whenever the file does."""
    entries = islice(_entries(folder), MOST_LOOKED_AT)
    return {name: _stamp(status) for name, status in entries if not stat.S_ISDIR(status.st_mode)}


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns


def _entries(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    waiting = [""]
    for prefix in waiting:  # grows as it is walked
        try:
            with os.scandir(folder / prefix) as entries:
                for entry in entries:
                    if is_of_a_build(Path(entry.path)):
                        continue
                    yield prefix + entry.name, entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(f"{prefix}{entry.name}/")
        except OSError:
            continue
