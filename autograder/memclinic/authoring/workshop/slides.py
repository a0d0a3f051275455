"""The presenter's notebook: a lesson with Jupyter's slide metadata, notes and the fixes."""

import copy
import re
from collections.abc import Iterator
from typing import Any

from nbformat import v4

from memclinic.authoring import lessons
from memclinic.authoring.workshop.parts import Part
from memclinic.authoring.workshop.plans import Session, clock, next_lesson

# The memclinic-slides extension lays the slides out, scrolls them and selects their cells. RISE's
# default theme would fetch its fonts from the internet.
RISE = {
    "start_slideshow_at": "beginning",
    "auto_select": "none",
    "theme": "white",
    "transition": "none",
    "center": False,
    "controls": False,
    "slideNumber": "c/t",
}
STARTER_CHECK = "raises-exception"  # Jupyter's tag for a cell at which Run All must not stop
PREDICT = "**Predict"


def notebook(session: Session, later: list[Session]) -> Any:
    """`later` is the rest of the workshop, to which the last slide leads."""
    cells = []
    for part in session.parts:
        made = list(_exercise(part) if part.is_exercise else _section(part))
        made[0].metadata["slideshow"]["slide_type"] = "slide"
        cells += _with_notes(made, part) if part.minutes else made
    following = next_lesson(later)
    cells.append(_markdown(_closing(later), "slide"))
    for number, cell in enumerate(cells):
        cell.id = lessons.cell_id(number)
    metadata = {"rise": RISE, "memclinic": {"next": following.name} if following else {}}
    return v4.new_notebook(cells=cells, metadata=copy.deepcopy(lessons.METADATA | metadata))


def kind(cell: Any) -> str:
    return str(cell.metadata["slideshow"]["slide_type"])


def notes(part: Part) -> str:
    return "\n\n".join(filter(None, (_say(part), _ask(part))))


def _say(part: Part) -> str:
    times = f"{clock(part.start)} to {clock(part.start + part.minutes)}"
    return f"**Notes, {times}.** {' '.join(part.say.split())}"


def _ask(part: Part) -> str:
    ask, answer = (" ".join(text.split()) for text in (part.ask, part.answer))
    return f"**Ask the room:** {ask}\n\n**Answer:** {answer}" if ask else ""


def _with_notes(cells: list[Any], part: Part) -> list[Any]:
    """Each slide of a part ends with its notes. The question is on the slide that it is about."""
    slides: list[list[Any]] = []
    for cell in cells:
        if kind(cell) == "slide":
            slides.append([])
        slides[-1].append(cell)
    asked_on = next(s for s in slides if any(part.about in cell.source for cell in s))
    for slide in slides:
        slide.append(_markdown(notes(part) if slide is asked_on else _say(part), "notes"))
    return [cell for slide in slides for cell in slide]


def _closing(later: list[Session]) -> str:
    lines: list[str] = []
    for session in later:
        if session.parts:
            return "\n\n".join([*lines, f"## Next: {session.title}"])
        lines.append(f"# {session.name}, {session.minutes} minutes")
    return "# The end"


def _markdown(text: str, slide_type: str) -> Any:
    return v4.new_markdown_cell(text, metadata={"slideshow": {"slide_type": slide_type}})


def _code(text: str, slide_type: str = "-", **metadata: Any) -> Any:
    return v4.new_code_cell(text, metadata={"slideshow": {"slide_type": slide_type}, **metadata})


def _section(part: Part) -> Iterator[Any]:
    """A slide is a lead-in and its cell. What the output means is held back for a key press."""
    cells = part.cells
    if cells[-1].source == "progress()":
        # In this folder it would judge every fix, and tell the room that all is solved.
        cells = [*cells[:-2], v4.new_markdown_cell(cells[-2].source.rpartition("\n\n")[0])]
    lead_in, code_type = "", "-"
    for index, cell in enumerate(cells):
        if cell.cell_type == "code":
            yield _code(cell.source, code_type)
        elif index == 0:
            lead_in = cell.source
            yield _markdown(lead_in, "slide")
        elif index == len(cells) - 1:
            yield _markdown(cell.source, "fragment")
        else:
            predicted = PREDICT in lead_in
            meaning, lead_in = _split(cell.source)
            if meaning:
                yield _markdown(meaning, "fragment")
            # A single paragraph after a prediction answers it, and so stays under that output.
            # Its own cell would push the output off the screen, and waits for a further press.
            stays = predicted and not meaning
            yield _markdown(lead_in, "fragment" if stays else "slide")
            code_type = "fragment" if stays and PREDICT not in lead_in else "-"


def _split(text: str) -> tuple[str, str]:
    """What the text between two cells says of the cell above it, and of the cell below."""
    paragraphs = text.split("\n\n")
    asking = [index for index, words in enumerate(paragraphs) if PREDICT in words]
    turn = asking[0] if asking else len(paragraphs) - 1
    while "".join(paragraphs[:turn]).count("```") % 2:  # a listing may have empty lines
        turn -= 1
    return "\n\n".join(paragraphs[:turn]), "\n\n".join(paragraphs[turn:])


def _exercise(part: Part) -> Iterator[Any]:
    check = f'check("{part.key}")'
    for cell in part.cells:
        match lessons.part(cell):
            case "starter":
                yield _code(cell.source)
                yield _code(check, tags=[STARTER_CHECK])
            case "hints" if cell.metadata.get("case"):
                yield _markdown(cell.source, "-")
            case "solution" if cell.metadata.get("case"):
                pass  # a whole project fits no slide, and the explanation shows what changes
            case "hints":
                yield _markdown("#### Hints", "slide")
                hints = re.split(r"(?m)^\d\. ", cell.source)[1:]
                for title, hint in zip(lessons.HINTS, hints, strict=True):
                    yield _markdown(f"**{title}.** {' '.join(hint.split())}", "fragment")
            case "solution":
                yield _markdown("#### The fix", "slide")
                yield _code(cell.source, "fragment")
                yield _code(check)
            case "explanation":
                yield _markdown(cell.source, "slide")
            case _ if cell.cell_type == "code":
                yield _code(cell.source)
            case _:
                yield _markdown(cell.source, "-")
