"""How time grows with the size of what a student writes or prints. Give a smaller size to try it."""

import io
import json
import sys
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import finish, report, seconds
from memclinic.checks.cases import drawing, judging
from memclinic.grading import downloads, roster
from memclinic.notebook import answers, cards, cells
from memclinic.running.build import builds
from memclinic.running.records import Run
from memclinic.running.reports import compile_errors, scenarios
from memclinic.running.reports.faults import Fault
from memclinic.running.supervision.processes import Ending

FACTOR, TARGET = 4, 8  # code that is quadratic takes 16 times as long
FILLERS = (" ", "\n", "a", "/a", "/* ", "`", "#\n", "check('", "a:1: error: conflicting ")
SCRATCH = tempfile.TemporaryDirectory()
FILE = Path(SCRATCH.name, "file")


def extracting(text: str) -> None:
    sources = (f"%%answer 00-preview\n{text}", text)
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in sources]}
    found = cells.cells_of(cells.parse(json.dumps(notebook).encode()))
    answers.exercises_in(found)
    answers.work_in(found, answers.starters("00_start_here"))


def reporting(text: str) -> None:
    builds.uses_cuda(text)
    fault = compile_errors.explain(Ending(None, 1, text), "cell.cpp", True)
    scenarios.as_symptom(fault, [], {})
    cards.of_run(Run(Fault("exception", "Error:", text, log=text), output=[text]), text)


def comparing(text: str) -> None:
    case = drawing.draw("trainer", 1, 3)
    judging.changes(case, dict.fromkeys(drawing.files_of(case), text))


def unpacking(size: int) -> None:
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        for number in range(min(size // 500, downloads.MOST_NESTED)):
            archive.writestr(f"{number}.ipynb", "{}")
    with zipfile.ZipFile(FILE, "w") as archive:
        archive.writestr("student.zip", inner.getvalue())
    with downloads.opened(FILE) as files:
        for file in files:
            file.read()


def enrolling(size: int) -> None:
    FILE.write_text("ID,Name\n" + "".join(f"s/{n},Student {n}\n" for n in range(size // 100)))
    roster.merge(roster.read(FILE), roster.read(FILE))


def growth(work: Callable[[int], None], size: int) -> float:
    small, large = (seconds(partial(work, each), 5) for each in (size, FACTOR * size))
    return large / small


def repeated(work: Callable[[str], None], filler: str, size: int) -> None:
    work(filler * (size // len(filler)))


def main() -> None:
    size = int(sys.argv[1]) if sys.argv[1:] else 120_000
    ratios = {
        work.__name__: max(growth(partial(repeated, work, filler), size) for filler in FILLERS)
        for work in (extracting, reporting, comparing)
    }
    ratios |= {work.__name__: growth(work, size) for work in (unpacking, enrolling)}
    for name, ratio in ratios.items():
        figures = (
            f"at most {ratio:.1f} times as long for {FACTOR} times the input (target {TARGET})"
        )
        report(name, figures, ratio <= TARGET)
    finish()


if __name__ == "__main__":
    main()
