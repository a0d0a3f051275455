"""The folder in which a lesson's shell commands run: the learner's copy of a project in data/."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from memclinic import resources
from memclinic.checks import catalogue
from memclinic.errors import UnusableInput
from memclinic.running.programs import SUFFIXES


def names() -> list[str]:
    return sorted(makefile.parent.name for makefile in resources.DATA.glob("*/Makefile"))


def prepare(name: str | None, beside: Path, answers: Mapping[str, str]) -> Path:
    """Copies the files that are missing, so edits stay. Each answer is saved under its id."""
    if name and name not in names():
        raise UnusableInput(f"The course has no project {name!r}. It has: {', '.join(names())}.")
    folder = beside / name if name else beside
    try:
        folder.mkdir(exist_ok=True)
        for source in (resources.DATA / name).iterdir() if name else ():
            if source.is_file() and not (folder / source.name).exists():
                shutil.copyfile(source, folder / source.name)
        for exercise_id, text in answers.items():
            suffix = SUFFIXES[catalogue.find(exercise_id).language]
            (folder / f"{exercise_id}{suffix}").write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UnusableInput(f"Could not write {error.filename}: {error.strerror}.") from None
    return folder
