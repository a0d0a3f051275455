"""How samples are made. README.md describes each option."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    skip_still: bool = False
    cache: bool = False
    tally: bool = False
    crop: tuple[int, int, int, int] | None = None
    shrink: bool = False
    dark: str | None = None
    jitter: bool = False
    mirror: bool = False
    shift: bool = False
    smudge: bool = False
