"""From an error message to its usual causes. known_errors.toml is the one table."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


@dataclass(frozen=True)
class KnownError:
    name: str
    message: str
    pattern: str
    causes: list[str]
    first: str
    lesson: str
    older: str = ""  # set if today's libraries no longer say this
    vague: bool = False  # offered only when nothing more exact matches

    def position_in(self, text: str) -> int | None:
        """Terminals wrap and colour their text, so colours, case and line breaks are ignored."""
        found = re.search(self.pattern, " ".join(COLOURS.sub("", text).split()), re.I)
        return found.start() if found else None


@cache
def known_errors() -> dict[str, KnownError]:
    table = tomllib.loads(Path(__file__).with_name("known_errors.toml").read_text(encoding="utf-8"))
    return {name: KnownError(name, **fields) for name, fields in table.items()}


def recognise(text: str) -> list[KnownError]:
    """The errors that a log holds, earliest first, since that one is usually the cause."""
    positions = {name: error.position_in(text) for name, error in known_errors().items()}
    found = [
        known_errors()[name]
        for _, name in sorted((at, name) for name, at in positions.items() if at is not None)
    ]
    return [error for error in found if not error.vague] or found


def as_text(error: KnownError) -> str:
    lines = [error.message, *([f"({error.older})"] if error.older else []), "", "Usual causes:"]
    lines += [f"  - {cause}" for cause in error.causes]
    return "\n".join([*lines, f"Try first: {error.first}", f"Lesson: {error.lesson}"])


def as_markdown() -> str:
    parts = [
        "# Error messages",
        "`memclinic explain TEXT` finds these in a pasted message, and `memclinic explain < log.txt` in a\n"
        "whole log. `memclinic build` writes this page from `autograder/memclinic/known_errors.toml`.",
    ]
    for error in known_errors().values():
        parts += [f"## `{error.message}`", *([error.older] if error.older else [])]
        parts.append("\n".join(f"- {cause}" for cause in error.causes))
        parts.append(
            f"**Try first:** {error.first} See [{error.lesson}](../solutions/{error.lesson}.ipynb)."
        )
    return "\n\n".join(parts) + "\n"
