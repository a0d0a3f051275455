"""Turns the events and the ending of a run into a `Run`."""

from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from memclinic.memory.pictures import Gallery, MemoryMap, Picture, is_image
from memclinic.running import channel, machine
from memclinic.running.records import Program, Run
from memclinic.running.reports import diagnosis, sites
from memclinic.running.supervision.processes import Ending, Limits

MOST_PICTURES = 12
MOST_PARTS = 12  # buffers or images in one picture, which is drawn outside the sandbox
# What reading a corrupted child's events may raise.
MISREADINGS = (KeyError, ValueError, TypeError, AttributeError, IndexError, OverflowError)
GARBLED = "The run's report is garbled, so its memory was probably corrupted."


def interpret(
    program: Program,
    ending: Ending,
    events: list[channel.Event],
    executable: Path | None,
    limits: Limits,
    diagnose: bool = True,
) -> Run:
    if breach := next((event for event in events if event["event"] == "tampered"), None):
        return Run(output=[ending.output] if ending.output else [], tampered=_told(breach))
    where = sites.resolve(events, executable, program.filename)

    def named(kind: str) -> dict[str, channel.Event]:
        return {str(event["name"]): event for event in events if event["event"] == kind}

    located = named("buffer")
    buffers = {name: where.buffer(e["buffer"]) for name, e in located.items() if e["buffer"]}
    goal = "complete" if program.driver else "finished"
    return Run(
        fault=diagnosis.diagnose(ending, events, where, limits, buffers, goal)
        if diagnose
        else None,
        output=_interleave(ending.output, pictures_in(events, where)),
        buffers=buffers,
        arrays={name: channel.array_of(event) for name, event in named("elements").items()},
        values={name: event["value"] for name, event in named("value").items()}
        | {name: where.all_lines(event["site"]) for name, event in named("lines").items()},
        instead={
            name: str(e.get("instead", "an undefined tensor"))
            for name, e in located.items()
            if not e["buffer"]
        },
        guard_proved=any(event["event"] == "canary" for event in events),
        caveat=_caveat(program, events),
    )


def _told(breach: channel.Event) -> str:
    """The child may have chosen these words, so they are kept short."""
    how, place = str(breach["how"])[:300], str(breach.get("place", ""))[:100]
    return f"{how} See {place}." if place else how


def _caveat(program: Program, events: list[channel.Event]) -> str:
    if program.guarded and (missing := machine.lacking(["compiler"])):
        return f"Memory was not guarded. {missing}"
    missed = sum(int(event["missed"]) for event in events if event["event"] == "finished")
    return f"{missed:,} blocks were not guarded, as too many were in use." if missed else ""


def pictures_in(events: list[channel.Event], where: sites.Sites) -> list[Picture]:
    pictures: list[Picture] = []
    images: dict[str, np.ndarray] = {}
    for event in events:
        if event["event"] == "draw":
            drawn = islice(event["buffers"].items(), MOST_PARTS)
            buffers = {name[:80]: where.buffer(b) for name, b in drawn if b}
            pictures.append(MemoryMap(buffers, elements=bool(event["elements"])))
        elif event["event"] == "image" and is_image(image := channel.array_of(event)):
            images[str(event["name"])[:80]] = image
        elif event["event"] == "show" and images:
            pictures.append(Gallery(dict(islice(images.items(), MOST_PARTS))))
            images = {}
    return pictures[:MOST_PICTURES]


def _interleave(printed: str, pictures: list[Picture]) -> list[str | Picture]:
    texts = printed.split(channel.PLACE_MARK, len(pictures))
    parts: list[str | Picture] = []
    for text, picture in zip_longest(texts, pictures):
        parts += filter(None, (text and text.replace(channel.PLACE_MARK, ""), picture))
    return parts
