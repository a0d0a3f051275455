"""The files in a zip archive or a folder, within limits. Nothing is unpacked to disk."""

import contextlib
import io
import lzma
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from memclinic.errors import UnusableInput
from memclinic.notebook.cells import MOST_MEGABYTES
from memclinic.running.supervision.processes import MB

MOST_FILES = 20_000
MOST_BYTES = 4000 * MB
LONGEST_PATH = 1000
# For one zip in the download, with all the zips inside it.
MOST_DEPTH, MOST_NESTED, MOST_NESTED_BYTES = 3, 1000, 300 * MB
TOO_FULL = (
    f"it holds over {MOST_FILES:,} files, or over {MOST_NESTED:,} notebooks and zips, "
    f"or {MOST_NESTED_BYTES // MB} MB of them"
)
CLUTTER = {"__MACOSX", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db", ".git"}
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError)


@dataclass(frozen=True, eq=False)
class File:
    path: PurePosixPath
    size: int
    _read: Callable[[], bytes]
    problem: str = ""  # why it must not be read

    def read(self) -> bytes:
        """Raises UnusableInput with the cause."""
        if self.problem:
            raise UnusableInput(self.problem)
        try:
            return self._read()
        except (OSError, *DAMAGE) as error:
            raise UnusableInput(f"it cannot be read ({error})") from None
        except RuntimeError:
            raise UnusableInput("it is protected by a password") from None


def is_notebook(path: PurePosixPath) -> bool:
    return path.name.lower().endswith((".ipynb", ".ipynb.txt", ".ipynb.json"))


def is_zip(path: PurePosixPath) -> bool:
    return path.name.lower().endswith(".zip")


def _file(name: str, size: int, read: Callable[[], bytes], is_plain: bool) -> File:
    path, problem = PurePosixPath(name[:LONGEST_PATH]), ""
    if len(name) > LONGEST_PATH:
        problem = f"its path is over {LONGEST_PATH:,} characters long"
    elif path.is_absolute() or ".." in path.parts or re.match(r"\w:/", name):
        problem = "its path leaves the folder"
    elif not is_plain:
        problem = "it is a link or a device, not a file"
    elif size > MOST_MEGABYTES * MB:
        problem = f"it is over {MOST_MEGABYTES} MB"
    return File(path, size, read, problem)


@contextlib.contextmanager
def opened(download: Path) -> Iterator[list[File]]:
    """Every file. A zip that a student handed in is listed as a folder would be."""
    with contextlib.ExitStack() as stack:
        try:
            archive = None if download.is_dir() else stack.enter_context(zipfile.ZipFile(download))
        except OSError as error:
            raise UnusableInput(f"{download}: {error.strerror}.") from None
        except DAMAGE:
            raise UnusableInput(
                f"{download} is not a zip archive or a folder, or was only partly downloaded."
            ) from None
        outer = _within_limits(download, _in_zip(archive) if archive else _in_folder(download))
        # Only the zips that lead to the latest file stay in memory, and not a whole class's.
        open_zip = lru_cache(MOST_DEPTH)(_open_zip)
        inside = (inner for file in outer for inner in _unwrapped(file, open_zip))
        yield _within_limits(download, inside)


def _within_limits(download: Path, files: Iterator[File]) -> list[File]:
    kept, size = [], 0
    for count, file in enumerate(files, 1):
        size += 0 if file.problem else file.size
        if count > MOST_FILES or size > MOST_BYTES:
            raise UnusableInput(
                f"{download} holds over {MOST_FILES:,} files or {MOST_BYTES // MB:,} MB. "
                "Nothing was collected. Download it in parts."
            )
        if not CLUTTER & set(file.path.parts):
            kept.append(file)
    return kept


def _in_folder(root: Path) -> Iterator[File]:
    for folder, folders, names in os.walk(root):
        folders.sort()
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for path in (Path(folder, name) for name in sorted(names + links)):
            status = path.lstat()
            name = str(path.relative_to(root)).encode(errors="replace").decode()
            yield _file(name, status.st_size, path.read_bytes, stat.S_ISREG(status.st_mode))


def _in_zip(archive: zipfile.ZipFile) -> Iterator[File]:
    return filter(None, (_of_member(archive, member) for member in archive.infolist()))


def _of_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> File | None:
    name = member.filename.replace("\\", "/")
    if name.endswith("/"):
        return None
    if not member.flag_bits & 0x800:  # many tools write UTF-8 without saying so
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    is_plain = not stat.S_ISLNK(member.external_attr >> 16)
    return _file(name, member.file_size, partial(_member, archive, member), is_plain)


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # The other methods unpack all that they are given at once, whatever size was declared.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotImplementedError("only Deflate compression is accepted")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


class _Nest:
    """A zip that a student handed in, with those inside it. Its limits cost only that student."""

    def __init__(self, open_zip: Callable[[File], zipfile.ZipFile]) -> None:
        self._open = open_zip
        self._entries = self._bytes = self._taken = 0

    def notebooks(self, file: File, depth: int = 1) -> Iterator[File]:
        try:
            if depth > MOST_DEPTH:
                raise UnusableInput(f"it is inside {MOST_DEPTH} other zips")
            archive = self._open(file)
        except UnusableInput as cause:
            yield replace(file, size=0, problem=str(cause))
            return
        self._entries += len(archive.filelist)
        wanted = [
            File(PurePosixPath(f"{file.path}/{inner.path}"), inner.size,
                 partial(self._read, file, member), inner.problem)
            for member in archive.filelist
            if (inner := _of_member(archive, member))
            and (is_notebook(inner.path) or is_zip(inner.path))
            and not CLUTTER & set(inner.path.parts)
        ]  # fmt: skip
        del archive
        self._taken += len(wanted)
        self._bytes += sum(inner.size for inner in wanted if not inner.problem)
        if (
            self._entries > MOST_FILES
            or self._taken > MOST_NESTED
            or self._bytes > MOST_NESTED_BYTES
        ):
            raise UnusableInput(TOO_FULL)
        for inner in wanted:
            yield from self.notebooks(inner, depth + 1) if is_zip(inner.path) else [inner]

    def _read(self, file: File, member: zipfile.ZipInfo) -> bytes:
        return _member(self._open(file), member)


def _open_zip(file: File) -> zipfile.ZipFile:
    content = file.read()
    if content.count(b"PK\x01\x02") > MOST_FILES:  # listing them would take gigabytes
        raise UnusableInput(TOO_FULL)
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except (OSError, *DAMAGE):
        raise UnusableInput("it is not a zip archive, or was only partly saved") from None


def _unwrapped(file: File, open_zip: Callable[[File], zipfile.ZipFile]) -> list[File]:
    if not is_zip(file.path):
        return [file]
    try:
        found, problem = list(_Nest(open_zip).notebooks(file)), "it holds no .ipynb file"
    except UnusableInput as cause:
        found, problem = [], str(cause)
    return found or [replace(file, size=0, problem=problem)]
