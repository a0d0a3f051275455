"""Builds a case's C++ project, src/*.cpp, into one program with its scenarios.

The project's own build files are never run. Each object is cached under the texts that went into
it, as the files lie in a new folder every time. The program starts at the scenarios' `__wrap_main`,
which can call the project's main() as `__real_main`.
"""

import os
import re
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from memclinic.running.build import builds, inputs, tiers
from memclinic.running.build import cache as store
from memclinic.running.build.cells import ANSWER_LIMITS
from memclinic.running.build.projects import compilers
from memclinic.running.supervision.processes import Ending

# As in the project's CMakeLists.txt, which leaves out what JupyterLab's Duplicate makes.
SOURCE = re.compile(r"src/(?!.*-Copy\d+\.cpp$)[^/]+\.cpp")
HERE = Path(__file__).parent  # which has scenarios.h


@dataclass(frozen=True)
class Unit:
    folder: Path  # where the compiler runs, so that its messages have the project's own paths
    source: str
    texts: dict[str, bytes]  # of the source, and of each file that it may include
    command: list[str | Path]
    precompiled: inputs.Inputs | None


def prepare() -> None:
    builds.warm()


def build(root: Path, scenarios: Path, out: Path, announce: builds.Announce) -> Ending | None:
    """Make out/program. Returns only a failure."""
    builds.refresh("light")
    files = {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}
    units = [_unit(root, name, files, announce) for name in sorted(files) if SOURCE.fullmatch(name)]
    ours = {str(header): header.read_bytes() for header in HERE.glob("*.h")}
    ours[scenarios.name] = scenarios.read_bytes()
    units.append(_unit(scenarios.parent, scenarios.name, ours, announce))
    objects = [out / f"{number}.o" for number in range(len(units))]
    with compilers() as pool:
        if failure := next(filter(None, pool.map(_compile, units, objects)), None):
            return failure
    libraries = builds.link_flags(with_torch=True, with_cuda=False)
    command = [builds.compiler(), *objects, "-Wl,--wrap=main", *libraries, "-o", out / "program"]
    ending = builds.invoke(command, out, ANSWER_LIMITS)
    return None if ending.status == 0 else ending


def _unit(folder: Path, source: str, files: dict[str, bytes], announce: builds.Announce) -> Unit:
    texts = _reached(source, files)
    joined = b"\n".join(texts.values()).decode(errors="replace")
    tier = tiers.needed(re.sub(r'#\s*include\s*"[^"\n]*"', "", builds.COMMENTS.sub("", joined)))
    header, precompiled = _header(tier or "light", announce)
    places = sorted({os.path.dirname(name) or "." for name in texts})
    command = [builds.compiler(), *header, *(f"-iquote{place}" for place in places)]
    # The warning of a discarded conversion would do the learner's searching.
    command += [*builds.flags(), *builds.instrumentation(), "-Wno-unused-result"]
    return Unit(folder, source, texts, command, precompiled)


def _reached(source: str, files: dict[str, bytes]) -> dict[str, bytes]:
    """Includes are matched by the last part of their name, which finds too many and never too few."""
    reached = [source]
    for name in reached:  # grows as it is walked
        if inputs.COMPUTED_INCLUDE.search(files[name]):
            return dict(sorted(files.items()))
        wanted = {os.path.basename(os.fsdecode(s)) for _, s in inputs.INCLUDE.findall(files[name])}
        reached += [n for n in files if os.path.basename(n) in wanted and n not in reached]
    return {name: files[name] for name in sorted(reached)}


def _header(tier: str, announce: builds.Announce) -> tuple[list[str | Path], inputs.Inputs | None]:
    if tier != "light":
        if not os.access(builds.folder(), os.W_OK):  # a sandbox, which cannot precompile it
            return [], None
        builds.refresh(tier)
    return builds.header(tier, announce), builds.precompiled(tier)


def _compile(unit: Unit, target: Path) -> Ending | None:
    shared = unit.precompiled and unit.precompiled.digest
    key = store.digest(builds.setting(), unit.command, unit.source, unit.texts, shared)
    if store.recall(key, target) is not None:
        return None
    rule, started = target.with_suffix(".d"), time.time_ns()
    command = [*unit.command, "-c", unit.source, "-MD", "-MF", rule, "-o", target]
    ending = builds.invoke(command, unit.folder, ANSWER_LIMITS)
    if ending.status != 0:
        return ending
    read = map(partial(os.path.join, unit.folder), builds.read_besides(rule, unit.precompiled))
    if used := inputs.collect(read, builds.search_path(), started, (unit.folder, builds.NATIVE)):
        store.remember(key, target, used)
    return None
