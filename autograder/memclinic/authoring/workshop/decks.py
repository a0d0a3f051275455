"""A presenter's notebook as one HTML file that needs no network, with an output for each cell."""

import copy
import re
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import SlidesExporter
from nbformat import v4
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from memclinic import resources
from memclinic.authoring.workshop import slides
from memclinic.checks import catalogue
from memclinic.checks.cases import drawing, judging
from memclinic.checks.judge import Verdict, judge
from memclinic.notebook import cards
from memclinic.notebook.cells import Cell
from memclinic.running import machine

TEMPLATE = Path(__file__).with_name("template")
STAGE = resources.PACKAGE / "notebook" / "labextensions" / "memclinic-slides" / "static"


def render(lesson: str, notebook: Any) -> str:
    """This judges the lesson's starters, so it takes as long as checking them does."""
    exporter = SlidesExporter(
        template_name=TEMPLATE.name,
        extra_template_basedirs=[str(TEMPLATE.parent)],
        extra_template_paths=[str(STAGE)],
        filters={"listing": _listing},
    )
    following = notebook.metadata["memclinic"].get("next")
    deck = {
        "title": lesson,
        "next": f"{following}.html" if following else "",
        "licence": (TEMPLATE / "reveal.js" / "LICENSE").read_text(),
    }
    page, _ = exporter.from_notebook_node(_with_outputs(lesson, notebook), {"deck": deck})
    return str(page)


def _with_outputs(lesson: str, notebook: Any) -> Any:
    """solutions/ has a recording of every cell but a starter's check, which is run now."""
    solved = nbformat.read(resources.SOLUTIONS / f"{lesson}.ipynb", 4)
    hardware = solved.metadata.get("memclinic", {}).get("recorded_on")
    recorded = {cell.source: cell.outputs for cell in solved.cells if cell.get("execution_count")}
    notebook = copy.deepcopy(notebook)
    answer = Cell("")
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        if Cell(cell.source).exercise:
            answer = Cell(cell.source)
        elif slides.STARTER_CHECK in cell.metadata.get("tags", []):
            verdict = _of_starter(answer)
            cell.outputs = [v4.new_output("display_data", cards.of_verdict(verdict).bundle)]
            cell.metadata["origin"] = f"Recorded with this kit: {machine.hardware()}"
        elif cell.source in recorded:
            cell.outputs = recorded[cell.source]
            cell.metadata["origin"] = f"Recorded: {hardware}"
        else:
            cell.outputs = [v4.new_output("stream", text="Not run: this cell has no recording.")]
    return notebook


def _of_starter(answer: Cell) -> Verdict:
    exercise = catalogue.find(str(answer.exercise))
    if not exercise.project:
        return judge(exercise, answer.program)
    case = drawing.of_owner(exercise.project, drawing.Owner())
    return judging.judge(case, drawing.files_of(case))


def _listing(source: str) -> str:
    """Programs have line numbers, because crash reports cite them."""
    answered = Cell(source).exercise
    magic = re.match(r"%%(isolated (cpp|cuda|sh))?", source)
    language = catalogue.find(answered).language if answered else magic and magic[2]
    if source.startswith("%%extension"):
        language = "cpp"
    lexer = get_lexer_by_name(language or "ipython3")
    return str(highlight(source, lexer, HtmlFormatter(linenos="inline" if magic else False)))
