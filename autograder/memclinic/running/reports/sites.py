"""From the guard's call sites to the learner's line numbers and plain words."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memclinic.memory.buffers import ROLES, Block, Buffer
from memclinic.running import toolchain
from memclinic.running.channel import Event

Site = dict[str, Any]
MOST_AXES = 64  # as in NumPy and PyTorch


@dataclass(frozen=True)
class Sites:
    lines: dict[int, int] = field(default_factory=dict)  # address in the program -> learner's line
    steps: list[str] = field(default_factory=list)

    def line(self, site: Site | None) -> int:
        """The innermost of the learner's lines at a site, or 0."""
        if not site:
            return 0
        frames = (self.lines[frame] for frame in site["frames"] if frame in self.lines)
        return int(site["line"]) or next(frames, 0)

    def all_lines(self, site: Site) -> list[int]:
        """Each of the learner's lines at a site, innermost first."""
        return list(dict.fromkeys(self.lines[f] for f in site["frames"] if f in self.lines))

    def doing(self, site: Site) -> str | None:
        return self.steps[site["step"] - 1] if 0 < site["step"] <= len(self.steps) else None

    def where(self, site: Site) -> str:
        if line := self.line(site):
            return f"at line {line}"
        doing = self.doing(site)
        return f"by the check ({doing})" if doing else "outside your code"

    def block(self, guarded: dict[str, Any]) -> Block:
        def briefly(name: str) -> str:
            line = self.line(guarded[name])
            return f"at line {line}" if line else "by the caller"

        story = [
            "on the stack" if guarded["kind"] == "stack" else f"allocated {briefly('allocated')}"
        ]
        story += [f"freed {briefly('released')}"] if guarded["freed"] else []
        return Block(
            int(guarded["address"]), int(guarded["size"]), bool(guarded["freed"]), ", ".join(story)
        )

    def buffer(self, fields: dict[str, Any]) -> Buffer:
        address, guarded, block = int(fields["address"]), fields["guarded"], None
        if guarded:
            block = self.block(guarded)
            if guarded["kind"] != "heap" and 0 <= address - guarded["pages"] < guarded["size"]:
                address += guarded["address"] - guarded["pages"]  # see native/borrowing.cpp
        elif fields["block"]:
            block = Block(int(fields["block"]["address"]), int(fields["block"]["size"]))
        shape, strides = tuple(map(int, fields["shape"])), tuple(map(int, fields["strides"]))
        if fields["role"] not in ROLES or len(shape) != len(strides) or len(shape) > MOST_AXES:
            raise ValueError("not a buffer")
        kind, role, device, dtype = (
            str(fields[name])[:200] for name in ("kind", "role", "device", "dtype")
        )
        return Buffer(
            kind, role, device, address, shape, strides, dtype, int(fields["itemsize"]), block
        )


def resolve(events: list[Event], program: Path | None, filename: str) -> Sites:
    steps = [str(event["doing"]) for event in events if event["event"] == "step"]
    addresses = sorted(set(_frames(events)))
    if not program or not addresses:
        return Sites({}, steps)
    lines: dict[int, int] = {}
    for address, path, line in places(program, addresses):
        if path.rpartition("/")[2] == filename:
            lines.setdefault(address, line)
    return Sites(lines, steps)


def places(program: Path, addresses: Iterable[int]) -> Iterator[tuple[int, str, int]]:
    """Each address with its file and line. An inlined call gives several, innermost first."""
    command = [toolchain.tool("addr2line") or "addr2line", "-a", "-i", "-e", str(program)]
    asked = "\n".join(map(hex, addresses))
    answer = subprocess.run(
        command, input=asked, capture_output=True, text=True, errors="replace", timeout=60
    )
    address = 0
    for row in answer.stdout.splitlines():
        if re.fullmatch(r"0x[0-9a-f]+", row):
            address = int(row, 16)
        elif found := re.match(r"(.+):([1-9]\d*)", row):
            yield address, found[1], int(found[2])


def _frames(value: Any) -> list[int]:
    """Every program address in the sites that `value` holds, at any depth."""
    if isinstance(value, dict):
        if value.keys() == {"line", "step", "frames"}:
            return [int(frame) for frame in value["frames"]]
        value = list(value.values())
    return [frame for item in value for frame in _frames(item)] if isinstance(value, list) else []
