"""How a run went wrong, in the learner's terms."""

import re
from dataclasses import dataclass, field

from memclinic.memory.canvas import shorten
from memclinic.memory.pictures import Picture
from memclinic.resources import PACKAGE

# In two steps, so that a path with many slashes is read once and not once for each.
PATH = re.compile(r"/[^\s\"'(]*")
FOLDERS = re.compile(r"\A/.*/(site-packages|memclinic-\w{8})/")


@dataclass(frozen=True)
class Fault:
    kind: str  # a stable word, such as use-after-free; docs/architecture.md lists them
    headline: str
    detail: str = ""
    lines: dict[int, str] = field(default_factory=dict)  # line number -> what happened there
    picture: Picture | None = None
    log: str = ""

    @property
    def message(self) -> str:
        return f"{self.headline} {self.detail}".strip()

    def listing(self, source: str) -> str:
        """The lines involved, each with what happened there."""
        texts = dict(enumerate(source.split("\n"), 1))
        room = max(82 - max(map(len, self.lines.values()), default=0), 40)  # so that none wraps
        shown = {n: shorten(texts[n].strip(), room) for n in sorted(self.lines) if n in texts}
        width = max(map(len, shown.values()), default=0)
        return "\n".join(f"{n:3}  {text:{width}}  ← {self.lines[n]}" for n, text in shown.items())


def annotate(*pairs: tuple[int, str]) -> dict[int, str]:
    """Labels by line, in the order given. Line 0 means that none of the learner's is involved."""
    lines: dict[int, str] = {}
    for line, label in pairs:
        if line:
            lines[line] = f"{lines[line]}, {label}" if line in lines else label
    return lines


def withheld(what: str, line: int) -> Fault:
    headline = f"Not allowed at line {line}:" if line else "Not allowed:"
    detail = (
        f"{what} is the course's own, and an answer to this exercise may not use it. "
        "Write that part yourself."
    )
    return Fault("withheld", headline, detail, annotate((line, "uses it")))


def without_folders(text: str) -> str:
    """Drop the scratch and installation folders from paths, which only lengthen a log."""
    text = text.replace(f"{PACKAGE}/", f"{PACKAGE.name}/")
    return PATH.sub(lambda path: FOLDERS.sub("", path[0]), text)
