"""What a learner sees of a run or a verdict: each as HTML, and as text with the same facts."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt

from memclinic.checks.judge import Verdict
from memclinic.memory.canvas import BLUE, GREEN, RED
from memclinic.memory.pictures import Picture
from memclinic.notebook import worth
from memclinic.notebook.recordings import Recording
from memclinic.running.programs import Run
from memclinic.running.reports.faults import Fault

MOST_PRINTED, MOST_LOG = 6000, 12000
LINES_OF_A_PROGRAM, LINES_ABOVE_A_VERDICT = 60, 16
PARTS_ABOVE_A_VERDICT = 3  # pictures, and the stretches of text between them
SCORE = re.compile(r"(<b>(?:Passed|Failed): [^<]*</b>) \([^<)]*\)")
PRE = "margin:4px 0;padding:6px 8px;background:rgba(128,128,128,0.12);white-space:pre-wrap"


@dataclass(frozen=True)
class Card:
    html: str = ""
    text: str = ""

    def __add__(self, other: "Card") -> "Card":
        return Card(self.html + other.html, "\n".join(filter(None, (self.text, other.text))))

    @property
    def bundle(self) -> dict[str, Any]:
        return {"text/html": self.html, "text/plain": self.text}


def of_run(run: Run, source: str, notes: Sequence[str] = ()) -> Card:
    card = sum(_output(run, LINES_OF_A_PROGRAM), Card())
    if run.not_run:
        return _framed(BLUE, _sentence("Not run.", run.not_run))
    if run.fault:
        card += _framed(RED, _fault(run.fault, source))
    return card + _sentence("", run.caveat) + _faint(notes)


def of_recording(recording: Recording, with_answers: bool) -> Card:
    whose = ", with the worked answers and not yours" if with_answers else ""
    lead = _sentence(
        "A recording.", f"This is what the cell showed on {recording.hardware}{whose}."
    )
    style = "border:2px dashed #888;padding:4px 12px;margin:6px 0"
    card = lead + Card(recording.html, recording.text)
    return Card(f'<div style="{style}">{card.html}</div>', card.text)


def of_verdict(verdict: Verdict, notes: Sequence[str] = (), most: float | None = None) -> Card:
    """`notes` say how the answer that was judged was chosen, and where it ran."""
    return _verdict(verdict, verdict.exercise.points if most is None else most) + _faint(notes)


def _faint(notes: Sequence[str]) -> Card:
    remarks = sum((_sentence("", note) for note in notes), Card())
    faint = f'<div style="opacity:0.75;font-size:0.9em">{remarks.html}</div>' if notes else ""
    return Card(faint, remarks.text)


def with_score(card: str, score: str) -> str:
    """A verdict's HTML, with other words for its score. A judged answer outlives a change of points."""
    return SCORE.sub(lambda found: f"{found[1]} ({html.escape(score)})", card)


def _verdict(verdict: Verdict, most: float) -> Card:
    exercise = verdict.exercise
    if verdict.held:
        return _framed(RED, _sentence(f"Not judged: {exercise.id}.", verdict.message))
    if verdict.status == "not_run":
        return _framed(
            RED if verdict.broken else BLUE,
            _sentence(
                f"Not run: {exercise.id}.", f"{verdict.not_run} This is neither a pass nor a zero."
            ),
        )
    score = worth.in_words(worth.scaled(verdict.points or 0, exercise, most), most)
    card = _sentence(f"{verdict.status.capitalize()}: {exercise.id}", f"({score})")
    if verdict.run.fault:
        card += _fault(verdict.run.fault, verdict.source)
    for result in verdict.results:
        card += _sentence("✗" if result.fault else "✓", result.contract)
        # Later failures often follow from the first, but a case's symptoms are independent.
        if result.fault and (result.fault is verdict.fault or exercise.project):
            card += _indented(_fault(result.fault, verdict.source))
        if result.remark:
            card += _indented(_sentence("", result.remark))
        if result.account:
            body = of_markdown(result.account).html
            summary = "<summary>How an expert would have found it</summary>"
            card += Card(f'<details style="margin-left:1.2em">{summary}{body}</details>')
    if verdict.changes:
        card += _folded("What was changed", verdict.changes)
    return _output_above_a_verdict(verdict.run) + _framed(RED if verdict.fault else GREEN, card)


def of_markdown(text: str) -> Card:
    """HTML in the text stays text. Jupyter is told not to take a shell's $ for mathematics."""
    body = MarkdownIt("js-default").render(text)
    return Card(
        f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">{body}</div>', text
    )


def _clipped(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return (
        f"{text[: most // 2]}\n… {len(text) - most:,} characters left out …\n{text[-most // 2 :]}"
    )


def _sentence(lead: str, rest: str) -> Card:
    if not lead and not rest:
        return Card()
    rest = _clipped(rest.strip(), 2000)
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(rest))
    bold = f"<b>{html.escape(lead)}</b> " if lead else ""
    return Card(f'<div style="margin:3px 0">{bold}{marked}</div>', f"{lead} {rest}".strip())


def _framed(colour: str, card: Card) -> Card:
    style = f"border-left:5px solid {colour};padding:4px 12px;margin:6px 0;max-width:60em"
    return Card(f'<div style="{style}">{card.html}</div>', card.text)


def _indented(card: Card) -> Card:
    return Card(
        f'<div style="margin-left:1.2em">{card.html}</div>', re.sub(r"(?m)^", "  ", card.text)
    )


def _picture(picture: Picture) -> Card:
    return Card(f"<div>{picture._repr_html_()}</div>", str(picture))


def _output(run: Run, most_lines: int) -> list[Card]:
    return [
        _picture(part)
        if isinstance(part, Picture)
        else _printed(part.rstrip("\n").split("\n"), most_lines)
        for part in run.output
        if str(part).strip()
    ]


def _output_above_a_verdict(run: Run) -> Card:
    """A check calls an answer many times, and the first calls' output is enough to have in sight."""
    parts = _output(run, LINES_ABOVE_A_VERDICT)
    shown = sum(parts[:PARTS_ABOVE_A_VERDICT], Card())
    if rest := sum(parts[PARTS_ABOVE_A_VERDICT:], Card()).html:
        shown += Card(f"<details><summary>More output</summary>{rest}</details>", "… more output …")
    return shown


def _printed(lines: list[str], most: int) -> Card:
    """A long run of lines keeps its two ends in sight, and folds the middle."""
    if len(lines) <= most + 1:
        text = _clipped("\n".join(lines), MOST_PRINTED)
        return Card(
            f'<pre style="margin:4px 0;white-space:pre-wrap">{html.escape(text)}</pre>', text
        )
    end = most // 2
    title = f"… {len(lines) - 2 * end:,} more lines …"
    middle = Card(_folded(title, "\n".join(lines[end:-end])).html, title)
    return _printed(lines[:end], most) + middle + _printed(lines[-end:], most)


def _folded(title: str, text: str) -> Card:
    body = html.escape(_clipped(text, MOST_LOG))
    return Card(f'<details><summary>{title}</summary><pre style="{PRE}">{body}</pre></details>')


def _fault(fault: Fault, source: str) -> Card:
    card = _sentence(fault.headline, fault.detail)
    if listing := fault.listing(source):
        card += Card(f'<pre style="{PRE}">{html.escape(listing)}</pre>', listing)
    if fault.picture:
        card += _picture(fault.picture)
    if fault.log:
        card += _folded("Raw log", fault.log)
    return card
