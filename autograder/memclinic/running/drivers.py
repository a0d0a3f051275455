"""A check's driver as text, so that it can run where none of the checks' files are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Driver:
    filename: str
    text: str
    entry: str = "main"  # for Python, the function to call
    helpers: Mapping[str, str] = field(default_factory=dict)  # files that it imports or includes
    # Names of ours that would be a ready answer: MODULE:NAME for Python, and clinic::NAME for C++.
    withheld: tuple[str, ...] = ()

    @property
    def files(self) -> dict[str, str]:
        return {self.filename: self.text, **self.helpers}

    @property
    def whole_text(self) -> str:
        return "\n".join(self.files.values())

    def write(self, folder: Path) -> Path:
        """Put its files in a folder, and return the main one."""
        folder.mkdir(exist_ok=True)
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        return folder / self.filename
