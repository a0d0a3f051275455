"""What a student wrote or pasted outside the cells to fill in. It is shown, and never run."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from memclinic.grading import questions
from memclinic.notebook.answers import Work, starters
from memclinic.notebook.cells import Cell, cells_of, field

MOST_CELLS = 100
MOST_CHARACTERS, MOST_CHARACTERS_IN_ALL = 20_000, 200_000
MOST_IMAGES, MOST_IMAGE_BYTES = 20, 5_000_000  # in all
# SVG is left out, as it can hold scripts and links.
SIGNATURES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif"}
INLINE_IMAGE = re.compile(r"data:image/[\w+.-]{1,20};base64,([A-Za-z0-9+/=]*+)")


@dataclass(frozen=True)
class Addition:
    number: int  # of the cell in the student's notebook, from 1
    after: int  # the index of the cell that it follows in the instructor's copy, or -1
    question: str | None
    is_code: bool
    text: str  # empty for the images of an answer, whose text is shown already
    images: tuple[str, ...] = ()  # as data: addresses
    left_out: str = ""


def find(notebook: Any, work: Work, template: Any, lesson: str) -> tuple[Addition, ...]:
    asked, found = questions.of(template), []
    characters, image_bytes, image_count = MOST_CHARACTERS_IN_ALL, MOST_IMAGE_BYTES, MOST_IMAGES
    candidates = _candidates(notebook, work, template, lesson)
    for cell, after, text, pasted in islice(candidates, MOST_CELLS):
        most, images, left_out = min(MOST_CHARACTERS, characters), [], []
        if len(text) > most:
            left_out.append(f"The text is cut after {most:,} of {len(text):,} characters.")
        characters -= len(text[:most])
        for encoded in pasted[:image_count]:
            if len(encoded) * 3 // 4 <= image_bytes and (address := _address(encoded)):
                images.append(address)
                image_bytes -= len(encoded) * 3 // 4
        image_count -= len(images)
        if len(images) < len(pasted):
            left_out.append("An image is too large to show, or is no PNG, JPEG or GIF.")
        question = questions.nearest(asked, after)
        found.append(
            Addition(
                cell.index + 1, after, question.name if question else None, cell.is_code,
                text[:most], tuple(images), " ".join(left_out),
            )
        )  # fmt: skip
    if next(candidates, None):
        more = f"{found[-1].left_out} Only the first {MOST_CELLS} added cells are shown."
        found[-1] = replace(found[-1], left_out=more.strip())
    return tuple(found)


def bearing_on(
    question: questions.Question, asked: list[questions.Question], added: tuple[Addition, ...]
) -> list[Addition]:
    """Those that may hold work on it. A written answer may have been put anywhere."""
    written = {other.name for other in asked if not other.is_judged}
    return [
        each
        for each in added
        if each.question == question.name
        or (not question.is_judged and each.question not in written and may_answer(each, question))
    ]


def may_answer(addition: Addition, question: questions.Question) -> bool:
    return not addition.is_code or question.in_code or bool(addition.left_out)


def without_images(text: str) -> str:
    return INLINE_IMAGE.sub("shown-below", text)


def _candidates(
    notebook: Any, work: Work, template: Any, lesson: str
) -> Iterator[tuple[Cell, int, str, list[str]]]:
    """Each cell that holds something of the student's: where, its text, and its images."""
    ours = cells_of(template)
    by_name = {name: cell for cell in ours for name in cell.names}
    by_text: dict[str, list[Cell]] = {}
    for cell in ours:
        by_text.setdefault(cell.written.strip(), []).append(cell)
    chosen = {answer.cell.index: by_name[name] for name, answer in work.answers.items()}
    prompts = {q.start for q in questions.of(template) if q.prompt and not q.is_judged}
    # The student may have the public copy, with hints and cells that this course leaves out.
    public = {cell.written.strip() for cell in starters(lesson)}
    after, seen = -1, set()
    for cell in cells_of(notebook):
        raw, text = notebook["cells"][cell.index], cell.written.strip()
        named = next((by_name[name] for name in cell.names if name in by_name), None)
        if cell.index in chosen:
            after, text = chosen[cell.index].index, ""
            pasted = [] if cell.is_code else _images(raw, cell.written)
        elif text and text in by_text:  # also in an editor that drops ids
            after = next((c.index for c in by_text[text] if c.index > after), after)
            continue
        elif text and text in public:
            after = named.index if named else after
            continue
        elif named and not named.is_solution and named.index not in seen:
            after, given = named.index, named.written.strip()
            # Other changes are experiments, or the instructor's own since the release.
            if named.index not in prompts and (cell.is_code or given not in text):
                seen.add(after)
                continue
            text, pasted = _without(text, given), _images(raw, cell.written)
        else:
            pasted = _images(raw, text)
        seen.add(after)
        if text or pasted:
            yield cell, after, without_images(text), pasted


def _without(text: str, given: str) -> str:
    """The lines that the student typed into one of the instructor's cells."""
    known = {line.strip() for line in given.split("\n")} - {""}
    return "\n".join(line for line in text.split("\n") if line.strip() not in known).strip()


def _images(raw: dict[str, Any], text: str) -> list[str]:
    """In base64: those pasted into the cell, and those that it drew."""
    attachments, outputs = raw.get("attachments"), raw.get("outputs")
    bundles = list(attachments.values()) if isinstance(attachments, dict) else []
    bundles += [field(output, "data") for output in outputs] if isinstance(outputs, list) else []
    found = INLINE_IMAGE.findall(text)
    for bundle in bundles:
        kinds = (
            sorted(k for k in bundle if k.startswith("image/")) if isinstance(bundle, dict) else []
        )
        if kinds and isinstance(value := bundle[kinds[0]], list | str):
            found.append(value if isinstance(value, str) else "".join(map(str, value)))
    return found


def _address(encoded: str) -> str | None:
    """Encoded afresh, and typed by its first bytes, so that no character of it is the student's."""
    try:
        content = base64.b64decode(encoded)
    except ValueError:
        return None
    kind = next((kind for start, kind in SIGNATURES.items() if content.startswith(start)), None)
    return kind and f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
