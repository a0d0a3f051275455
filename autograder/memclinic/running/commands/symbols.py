"""From the addresses that a process sent to functions, files and lines, by binutils."""

import linecache
import os
import re
import subprocess
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from memclinic.resources import PACKAGE
from memclinic.running import toolchain
from memclinic.running.commands.findings import Frame

Sent = dict[str, Any]  # one frame, as native/guard/findings.c writes it

LIBRARY_PYTHON = re.compile(
    r"^<frozen |/lib(64)?/python3\.\d+t?/(?!.*-packages/)|/bin/[^/.]+$"
    r"|-packages/(torch|numpy|cv2|_?pytest|pluggy|xdist)/"
)
INSTALLED = re.compile(r"/(site|dist)-packages/")
# Headers are compiled into the user's own modules.
LIBRARY_HEADER = re.compile(
    r"^/usr/(local/)?(include|lib)/|/sysdeps/|/lib/(gcc|clang)/"
    r"|/include/(.*/)?(c\+\+|ATen|c10|torch|opencv2|pybind11|nanobind|python3[.\d]*|eigen3|thrust)/"
    r"|/include/(crt/|cuda_runtime)|\.stub\.c$"
)
LIBRARY_FUNCTION = re.compile(
    r"(\S+ )?(std|__gnu_cxx|at|c10|torch|cv|caffe2|pybind11|clinic)::|_start$|__wrap_|__cyg_|operator new"
    r"|_*(lib)?cuda([A-Z]|rt)"  # nvcc links CUDA's runtime into the program
)


@dataclass
class Symbols:
    _places: dict[tuple[str, int], list[tuple[str, str, int]]] = field(default_factory=dict)
    _names: dict[str, str] = field(default_factory=dict)

    def frames(self, sent: list[Sent]) -> tuple[Frame, ...]:
        self._look_up([frame for frame in sent if "module" in frame])
        frames: list[Frame] = []
        for frame in sent:
            if "module" not in frame:
                frames.append(_python_frame(frame))
            elif not Path(frame["module"]).name.startswith("libguard"):
                frames += self._native_frames(frame)
        for index in range(1, len(frames)):
            # nvcc puts a function at the kernel's definition between its stubs and the line of the launch.
            if "__device_stub_" in frames[index - 1].function:
                frames[index] = replace(frames[index], origin="library")
        return tuple(frame for frame in frames if not frame.file.startswith(f"{PACKAGE}/"))

    def demangled(self, symbol: str) -> str:
        self._demangle({symbol})
        return self._names.get(symbol, symbol)

    def _look_up(self, sent: list[Sent]) -> None:
        offsets = defaultdict(set)
        for frame in sent:
            # Reading libtorch's symbols would take seconds, and it has no lines to give.
            key = frame["module"], frame["offset"]
            if frame["origin"] != "library" and key not in self._places:
                offsets[frame["module"]].add(frame["offset"])
        for module, wanted in offsets.items():
            self._places |= {
                (module, at): places for at, places in _addr2line(module, wanted).items()
            }
        found = (self._places.get((frame["module"], frame["offset"]), []) for frame in sent)
        self._demangle(
            {f["symbol"] for f in sent} | {name for places in found for name, _, _ in places}
        )

    def _demangle(self, symbols: set[str]) -> None:
        new = sorted(s for s in symbols if s.startswith("_Z") and s not in self._names)
        if new:
            self._names |= zip(new, _binutil("c++filt", ["--no-params"], new), strict=False)

    def _native_frames(self, sent: Sent) -> list[Frame]:
        """There are several where functions were inlined."""
        module, frames = sent["module"], []
        for symbol, file, line in self._places.get((module, sent["offset"])) or [("", "", 0)]:
            # In a stripped file, addr2line names the nearest exported function, however far away.
            if not symbol or not (line or sent["symbol"] or _has_symbol_table(module)):
                symbol = sent["symbol"]
            function = _without_templates(self._names.get(symbol, symbol)) or f"{sent['offset']:#x}"
            origin = sent["origin"]
            if LIBRARY_HEADER.search(file) if line else LIBRARY_FUNCTION.match(function):
                origin = "library"
            elif origin == "package" and line and os.path.exists(file):
                origin = "user"  # installed, but built here
            frames.append(Frame(function, file, line, module, origin, _source(file, line, origin)))
        return frames


def _python_frame(sent: Sent) -> Frame:
    file, line = sent["file"], max(sent["line"] or 0, 0)
    spellings = file, os.path.realpath(file) if os.path.isabs(file) else file
    origin = "package" if INSTALLED.search(file) else "user"
    if any(map(LIBRARY_PYTHON.search, spellings)):  # an environment may be made of links
        origin = "library"
    return Frame(sent["function"], file, line, "", origin, _source(file, line, origin))


def _source(file: str, line: int, origin: str) -> str:
    if origin == "library" or not os.path.isfile(file):
        return ""
    return linecache.getline(file, line).strip()[:200]


def _addr2line(module: str, offsets: set[int]) -> dict[int, list[tuple[str, str, int]]]:
    """For each offset, the function, file and line, and those that it was inlined into."""
    rows = iter(_binutil("addr2line", ["-a", "-f", "-i", "-e", module], list(map(hex, offsets))))
    places: dict[int, list[tuple[str, str, int]]] = {offset: [] for offset in offsets}
    offset = 0
    for row in rows:
        if re.fullmatch(r"0x[0-9a-f]+", row):
            offset = int(row, 16)
            continue
        found = re.match(r"(?!\?\?)(.+):([1-9]\d*)", next(rows, ""))
        file, line = (os.path.normpath(found[1]), int(found[2])) if found else ("", 0)
        places[offset].append(("" if row == "??" else row, file, line))
    return places


@cache
def _has_symbol_table(module: str) -> bool:
    return any(".symtab" in row for row in _binutil("readelf", ["-SW", module], []))


def _binutil(name: str, arguments: list[str], rows: list[str]) -> list[str]:
    with suppress(OSError, subprocess.TimeoutExpired):  # a report without names is still a report
        command = [toolchain.tool(name) or name, *arguments]
        done = subprocess.run(
            command, input="\n".join(rows).encode(), capture_output=True, timeout=120
        )
        return os.fsdecode(done.stdout).splitlines()
    return []


def _without_templates(name: str) -> str:
    while (shorter := re.sub(r"(?<!operator)<[^<>]*>", "", name)) != name:
        name = shorter
    return name
