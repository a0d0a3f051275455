"""Starts an instructor's own exercise, as a copy of a small one that already passes `verify`."""

import keyword
import re
from pathlib import Path

from memclinic import storage
from memclinic.checks import own
from memclinic.errors import UnusableInput
from memclinic.running.records import SUFFIXES
from memclinic.text import read_source

SAMPLES = Path(__file__).with_name("samples")
SPELLINGS = {"c++": "cpp", "py": "python", "cu": "cuda"}
MOST_NAME_CHARACTERS = 40


def start(course: Path, name: str, language: str, lesson: str | None) -> tuple[str, list[Path]]:
    """Returns the exercise's id, and the files to edit. `lesson` is one to add it to, or to begin."""
    language = SPELLINGS.get(language.lower(), language.lower())
    if language not in SUFFIXES:
        raise UnusableInput(f"The language must be one of {', '.join(SUFFIXES)}.")
    number, name = _split(name)
    folder = course / own.AUTHORED / _lesson(course, lesson or number, name)
    exercise = f"{folder.name[:2]}-{name}"
    places = {"checks": folder / "checks" / exercise, "attempts": folder / "attempts" / exercise}
    if taken := [path for path in places.values() if path.exists()]:
        raise UnusableInput(f"{taken[0]} exists already. Choose another name.")
    title = folder.name[3:].replace("_", " ").capitalize()
    words = {
        "ID": exercise,
        "DRIVER": name.replace("-", "_"),
        "TITLE": f"{folder.name[:2]} · {title}",
    }

    def filled(text: str) -> str:
        return re.sub(r"@([A-Z]+)@", lambda word: words[word[1]], text)

    files = {
        place / filled(path.stem): filled(read_source(path))
        for kind, place in places.items()
        for path in sorted((SAMPLES / language / kind).iterdir())
    }
    text = folder / "lesson.md"
    before = read_source(text) if text.exists() else filled(read_source(SAMPLES / "opening.md"))
    files[text] = f"{before.rstrip()}\n\n{filled(read_source(SAMPLES / language / 'exercise.md'))}"
    for path, content in files.items():
        storage.write(path, content)
    return exercise, [text, *places.values()]


def _split(word: str) -> tuple[str | None, str]:
    """A name may be given with its lesson's number, as an id is."""
    spelt = re.sub(r"[\s_]+", "-", word.strip().lower())
    match = re.fullmatch(r"(?:([0-9]{2})-)?([a-z][a-z0-9]*(?:-[a-z0-9]+)*)", spelt)
    if not match or len(match[2]) > MOST_NAME_CHARACTERS:
        raise UnusableInput(
            f"{word!r} cannot name an exercise. Use up to {MOST_NAME_CHARACTERS} English letters, "
            "digits and dashes, with a letter first, such as night-mode."
        )
    # The name is also the driver's, which must not hide what the driver itself uses.
    if (
        keyword.iskeyword(match[2])
        or match[2] in ("probe", "np", "answer")
        or match[2].endswith("-answer")
    ):
        raise UnusableInput(
            f"{match[2]!r} already has a meaning in an exercise. Choose another name."
        )
    return match[1], match[2]


def _lesson(course: Path, wanted: str | None, name: str) -> str:
    taken = {
        path.name[:2]: path.name
        for step in ("source", own.AUTHORED)
        for path in course.glob(f"{step}/{own.LESSON}")
    }
    free = [str(number) for number in own.NUMBERS if str(number) not in taken]
    match = re.fullmatch(r"([5-9][0-9])(?:_([A-Za-z0-9_]{1,60}))?", wanted or "".join(free[:1]))
    if not match:
        raise UnusableInput(
            f"Your own lessons have the numbers {own.NUMBERS[0]} to {own.NUMBERS[-1]}. Name one "
            "by its number, or as in --lesson 50_midterm."
        )
    lesson = taken.get(match[1]) or f"{match[1]}_{match[2] or name.replace('-', '_')}"
    if match[2] and lesson != match[0]:
        raise UnusableInput(f"The number {match[1]} belongs to {lesson}.")
    return lesson
