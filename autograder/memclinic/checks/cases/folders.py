"""The folder in which a learner works on a case."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from memclinic import storage
from memclinic.checks.cases import drawing, packing
from memclinic.checks.cases.bank import Files
from memclinic.checks.cases.drawing import Case, Owner
from memclinic.errors import UnusableInput
from memclinic.text import read_source

RECORD = Path(storage.FOLDER, "case.json")
REPORT = "BUG-REPORT.md"
MOST_ENTRIES = 20_000  # files of any kind, outside the folders that are skipped
# What builds, editors and environments leave in a project.
SKIPPED = re.compile(
    r"\..*|__pycache__|__MACOSX|CMakeFiles|(cmake-)?build([-_].*)?|.*\.egg-info", re.I
)
SIGNS_OF_SKIPPED = ("CMakeCache.txt", "pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class Drawn:
    folder: Path
    case: Case
    owner: Owner | None  # None unless a lesson drew it


def report(case: Case, heading: str = "##") -> str:
    return "\n\n".join(
        f"{heading} Symptom {number}: {drawing.worded(case, bug.title)}\n\n"
        + drawing.worded(case, bug.report)
        for number, bug in enumerate(drawing.bugs_of(case), 1)
    )


def create(folder: Path, case: Case, owner: Owner | None = None) -> Drawn:
    """The folder must be new or empty."""
    texts = drawing.files_of(case) | {REPORT: f"# Bug report\n\n{report(case)}\n"}
    try:
        if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            holds = (
                "holds a case already" if (folder / RECORD).exists() else "is not an empty folder"
            )
            raise UnusableInput(f"{folder} {holds}, and nothing was changed. Name a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        # Made aside first, so that a full disk leaves the folder empty and not half drawn.
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            for name, text in texts.items():
                storage.write(Path(draft, name), text)
            storage.save(draft / RECORD, **asdict(case), owner=owner and asdict(owner))
            for path in Path(draft).iterdir():
                shutil.move(path, folder)
    except OSError as error:
        raise UnusableInput(f"Cannot draw a case in {folder}: {error.strerror}.") from None
    return Drawn(folder, case, owner)


def find(place: Path) -> Drawn:
    """The case in `place`, or in a folder above it."""
    if not place.is_dir():
        raise UnusableInput(f"There is no folder {place}.")
    for folder in (place, *place.resolve().parents):
        if (folder / RECORD).exists():
            return load(folder)
    if (place / REPORT).exists():
        raise UnusableInput(
            f"{place} has lost its hidden {storage.FOLDER} folder, which says what was drawn. "
            f"Draw the same case in a new folder, and copy {storage.FOLDER} from there."
        )
    raise UnusableInput(f"{place} holds no case. `memclinic case DIR --seed N` draws one.")


def load(folder: Path) -> Drawn:
    try:
        fields = storage.load(folder / RECORD, "project", "bugs", "variant", "owner") or {}
        case = Case(
            str(fields["project"]), tuple(map(str, fields["bugs"])), dict(fields["variant"])
        )
        owner = Owner(**fields["owner"]) if fields["owner"] else None
    except OSError as error:
        raise UnusableInput(f"{folder / RECORD}: {error.strerror}.") from None
    except (KeyError, TypeError, ValueError):
        raise storage.Damaged(f"{folder / RECORD} is damaged. Restore it from a backup.") from None
    return Drawn(folder, case, owner)


def read(folder: Path) -> Files:
    """The source files, in whatever encoding and with whatever line ends they were saved."""
    files: Files = {}
    try:
        for path in _sources_in(folder):
            name = path.relative_to(folder).as_posix()
            if not packing.is_plain(name):
                raise UnusableInput(f"Rename {str(path)!r}: a build cannot use that name.")
            fits = path.stat().st_size <= 4 * packing.MOST_CHARACTERS
            files[name] = re.sub(r"\r+\n?", "\n", read_source(path)) if fits else ""
            if not fits or packing.is_too_large(files):
                largest = max(files, key=lambda each: len(files[each])) if fits else name
                raise UnusableInput(
                    f"{folder} is too large to check. {packing.LIMIT} The largest so far is "
                    f"{largest}. Move what the project does not need to build/, which is not read."
                )
    except OSError as error:
        raise UnusableInput(f"Cannot read {error.filename}: {error.strerror}.") from None
    return files


def _sources_in(folder: Path) -> Iterator[Path]:
    entries = 0
    for place, folders, names in os.walk(folder):
        if (entries := entries + len(folders) + len(names)) > MOST_ENTRIES:
            raise UnusableInput(
                f"{folder} holds over {MOST_ENTRIES:,} files. Move data to build/, which is not read."
            )
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(place, name)))
        paths = (Path(place, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if packing.is_source(path.name) and path.is_file())


def _is_skipped(folder: Path) -> bool:
    signs = (os.path.exists(folder / sign) for sign in SIGNS_OF_SKIPPED)
    return bool(SKIPPED.fullmatch(folder.name)) or any(signs)


def hints(drawn: Drawn, symptom: int) -> list[str]:
    """The hints for a symptom that were given before, and one more."""
    bugs = drawing.bugs_of(drawn.case)
    if symptom not in range(1, len(bugs) + 1):
        raise UnusableInput(f"The report has symptoms 1 to {len(bugs)}, and no {symptom!r}.")
    bug, given = bugs[symptom - 1], storage.load_entries(drawn.folder, "hints")
    before = given.get(bug.id)
    count = min(before + 1 if isinstance(before, int) else 1, len(bug.hints))
    with suppress(OSError):
        storage.save_entries(drawn.folder, "hints", given | {bug.id: count})
    return [
        f"**Hint {number} of {len(bug.hints)}.** {drawing.worded(drawn.case, hint)}"
        for number, hint in enumerate(bug.hints[:count], 1)
    ]
