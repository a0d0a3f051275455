"""Which of a learner's files go to the runner with a program, and which may come back.

A notebook's folder may hold anything, so only what the cell names is sent.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from memclinic.checks.remote import wire
from memclinic.errors import Unavailable, UnusableInput
from memclinic.running import folders
from memclinic.running.folders import File
from memclinic.running.programs import Program

QUOTED = re.compile(r"""(?=["']([^"'\n]{1,200})["'])""")
WORD = re.compile(r"[\w./+@\-]{1,200}")
IMPORT = re.compile(r"(?m)(?:^[ \t]*(?:from|import)|[ \t]-m)[ \t]+([\w., \t]{1,200})")
CHANGE_FOLDER = re.compile(r"(?:\bcd|[ \t]-C)[ \t]+([\w./+@\-]{1,200})")
NAMES_OTHERS = (".py", ".sh", ".h", ".hpp", ".cuh", ".c", ".cpp", ".cu", "Makefile")
# A runner may add these although the cell does not name them. Nothing runs them by itself.
DATA = (".png", ".jpg", ".avi", ".npy", ".npz", ".txt", ".log", ".csv", ".bin", ".engine", ".onnx")
MOST_LOOKED_AT = 5000


@dataclass(frozen=True)
class Packed:
    folder: Path
    files: dict[str, File]
    names: set[str] | None  # all that the cell names, there or not. None for a whole folder


def pack(program: Program, whole_folder: bool) -> Packed:
    folder, room = program.cwd or Path.cwd(), wire.MOST_FILE_BYTES
    names = _names_in("\n".join([program.source, *program.prelude.values()]), folder)
    waiting = sorted(names | set(_under(folder, "") if whole_folder else ()))
    files: dict[str, File] = {}
    ages: dict[str, int] = {}
    try:
        for name in waiting:  # grows as it is read
            path = folder / name
            if name in files or not _may_travel(name) or not os.path.isfile(path):
                continue
            if any(folders.is_of_a_build(folder / part) for part in _with_parents(name)):
                continue
            with path.open("rb") as opened:
                content, status = opened.read(room + 1), os.fstat(opened.fileno())
            if (room := room - len(content)) < 0 or len(files) == wire.MOST_FILES:
                raise Unavailable(f"{wire.FILE_LIMIT}, and {name} goes past that.", lasting=False)
            files[name] = File(
                content, executable=content.startswith(b"#!")
            )  # Windows has no such bit
            ages[name] = status.st_mtime_ns
            if name.endswith(NAMES_OTHERS):
                more = _names_in(content[: wire.MOST_CHARACTERS].decode(errors="replace"), folder)
                waiting += sorted(more - names)
                names |= more
    except OSError as error:
        cause = f"Cannot read {error.filename} for the runner: {error.strerror}."
        raise Unavailable(cause, lasting=False) from None
    by_age = {name: files[name] for name in sorted(files, key=ages.__getitem__)}
    return Packed(folder, by_age, None if whole_folder else names)


def unpack(packed: Packed, returned: Mapping[str, File]) -> str:
    """Save what the program wrote, and never over other work. Returns a remark on any that was not."""
    files = {
        name: file
        for name, file in returned.items()
        if not file.content.startswith(folders.COMPILED)
    }
    try:
        kept = {name: file for name, file in files.items() if _is_welcome(packed, name)}
        refused = [n for n, f in files.items() if n not in kept and not _holds(packed, n, f)]
        folders.write(packed.folder, kept)
    except (OSError, UnusableInput) as error:
        return f"The files that the cell wrote on the runner could not be saved here ({error})."
    if not refused:
        return ""
    return (
        f"Not brought back from the runner: {', '.join(refused[:5])}{' …' * (len(refused) > 5)}. "
        "A file comes back if the cell names it in full, and if it has not changed here in the "
        "meantime. An older file that the cell does not name stays until you delete it."
    )


def _is_welcome(packed: Packed, name: str) -> bool:
    if not _may_travel(name):
        return False
    if os.path.lexists(packed.folder / name):
        return name in packed.files and _holds(packed, name, packed.files[name])
    return packed.names is None or name in packed.names or name.endswith(DATA)


def _holds(packed: Packed, name: str, file: File) -> bool:
    path = packed.folder / name
    is_as_long = path.is_file() and path.stat().st_size == len(file.content)
    return is_as_long and path.read_bytes() == file.content


def _may_travel(name: str) -> bool:
    return wire.is_plain_path(name) and not name.lower().endswith(".ipynb")


def _names_in(text: str, folder: Path) -> set[str]:
    """Each word that could be a file, each module that is there, and all in each folder that is named."""
    quoted, words = set(QUOTED.findall(text)), set(WORD.findall(text))
    names = quoted | words | ({"Makefile"} if "make" in words else set())
    places = quoted | set(CHANGE_FOLDER.findall(text)) | {w for w in words if "/" in w}
    for module in {word for line in IMPORT.findall(text) for word in re.findall(r"[\w.]+", line)}:
        top = module.partition(".")[0]
        if os.path.isfile(folder / f"{top}.py"):
            names.add(f"{top}.py")
        if os.path.isfile(folder / top / "__init__.py"):
            places.add(top)
    for place in filter(_may_travel, map(_plain, places)):
        names.update(_under(folder, place))
    return set(map(_plain, names))


def _with_parents(name: str) -> list[PurePosixPath]:
    return [PurePosixPath(name), *PurePosixPath(name).parents[:-1]]


def _plain(name: str) -> str:
    return name.removeprefix("./").rstrip("/")


def _under(folder: Path, place: str) -> Iterator[str]:
    for parent, below, names in islice(os.walk(folder / place), MOST_LOOKED_AT):
        below[:] = [n for n in below if n[0] != "." and not folders.is_of_a_build(Path(parent, n))]
        start = PurePosixPath(Path(parent).relative_to(folder).as_posix())
        yield from (str(start / name) for name in names)
