"""Finds TensorRT for C++: NVIDIA's deb and rpm packages, containers, JetPack, or a tar file."""

import os
import re
import sysconfig
from dataclasses import dataclass
from pathlib import Path

ROOT = "TENSORRT_ROOT"
SYSTEM_ROOTS = [Path("/usr/local/tensorrt"), Path("/usr/local"), Path("/usr")]
OLDEST = (8, 5)  # the first with enqueueV3


@dataclass(frozen=True)
class Installation:
    headers: Path
    version: tuple[int, ...]  # of the headers; empty if they do not say
    libraries: tuple[Path, ...]  # each libnvinfer under the same root, whatever its version

    @property
    def name(self) -> str:
        return f"TensorRT {'.'.join(map(str, self.version))}"

    @property
    def library(self) -> Path | None:
        """The one that belongs to the headers, as far as its name tells. The canary asks the library."""
        for file in self.libraries:
            numbers = tuple(map(int, re.findall(r"\.(\d+)", file.resolve().name)))[:2]
            if self.version >= OLDEST and numbers and numbers == self.version[: len(numbers)]:
                return file
        return None

    @property
    def obstacle(self) -> str:
        """Why it has no `library`."""
        if not self.version:
            return f"NvInferVersion.h in {self.headers} is missing or names no version."
        found = f"{self.headers} has the headers of {self.name}"
        if self.version < OLDEST:
            return f"{found}, and the course needs 8.5 or later."
        if not self.libraries:
            return f"{found}, but libnvinfer.so is not installed with them."
        return f"{found}, but the library is {self.libraries[-1].resolve()}."


def chosen_roots() -> list[Path]:
    entries = filter(None, os.environ.get(ROOT, "").split(os.pathsep))
    return [Path(entry).expanduser().absolute() for entry in entries]


def find() -> list[Installation]:
    """Every set of headers, those of TENSORRT_ROOT first."""
    architecture = sysconfig.get_config_var("MULTIARCH") or ""
    found: dict[Path, Installation] = {}
    for root in chosen_roots() + SYSTEM_ROOTS:
        places = [root / name for name in (f"lib/{architecture}", "lib64", "lib")]
        libraries = tuple(
            file for place in places for file in sorted(place.glob("libnvinfer.so.*"))
        )
        for headers in (root / "include" / architecture, root / "include"):
            if os.path.isfile(headers / "NvInfer.h"):
                usable = tuple(filter(os.path.isfile, libraries))
                found.setdefault(
                    headers.resolve(), Installation(headers, _version(headers), usable)
                )
    return list(found.values())


def _version(headers: Path) -> tuple[int, ...]:
    try:
        text = (headers / "NvInferVersion.h").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ()
    macros = dict(re.findall(r"^#define\s+(\w+)[ \t]+(\w+)", text, re.M))
    # Later releases define each number through another macro.
    values = [macros.get(f"NV_TENSORRT_{part}", "") for part in ("MAJOR", "MINOR", "PATCH")]
    numbers = [macros.get(value, value) for value in values]
    return tuple(map(int, numbers)) if all(map(str.isdecimal, numbers)) else ()
