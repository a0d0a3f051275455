"""The files of an instructor's own exercise, as one value that can be sent to a worker."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memclinic import storage
from memclinic.errors import UnusableInput
from memclinic.running.build import cache as store

MOST_FILES, MOST_MEGABYTES = 50, 5
TEXTS = (".py", ".cpp", ".cu", ".h")


@dataclass(frozen=True, repr=False)
class Bundle:
    lesson: str
    exercise: str
    files: tuple[tuple[str, bytes], ...]

    def __repr__(self) -> str:
        return f"Bundle({self.digest})"

    @cached_property
    def digest(self) -> str:
        return store.digest(self.exercise, self.files)

    def unpack(self) -> Path:
        """A folder of the cache with these very files, which no later edit of the originals reaches."""
        folder = store.root() / "own" / self.digest
        for name, content in self.files:
            if not (folder / name).exists():
                storage.write(folder / name, content)
        return folder


def read(folder: Path, lesson: str) -> Bundle:
    paths = [path for path in folder.glob("[!.]*[!~]") if path.is_file()]
    size = sum(path.stat().st_size for path in paths)
    if len(paths) > MOST_FILES or size > MOST_MEGABYTES << 20:
        raise UnusableInput(f"{folder} may hold {MOST_FILES} files, of {MOST_MEGABYTES} MB in all.")
    return Bundle(lesson, folder.name, tuple(sorted((path.name, _content(path)) for path in paths)))


def _content(path: Path) -> bytes:
    """Git and editors on Windows change line ends, which must not make it another exercise."""
    content = path.read_bytes()
    return content.replace(b"\r\n", b"\n") if path.suffix in TEXTS else content
