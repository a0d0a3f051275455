"""Builds a user's own sources for `memclinic run`, with the checks of native/interop/.

Each source's object is cached. Linking is done every time, so no library can be stale.
"""

import os
import re
import time
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from memclinic.errors import UnusableInput
from memclinic.running import toolchain
from memclinic.running.build import builds, inputs, interop, nodiscard, tiers
from memclinic.running.build import cache as store
from memclinic.running.build.builds import Announce
from memclinic.running.supervision.crews import crew
from memclinic.running.supervision.processes import Ending

SOURCES = (".cpp", ".cc", ".cxx", ".c", ".cu")
C_FLAGS = ["-O0", "-gdwarf-4", "-g1", "-fno-omit-frame-pointer", "-fPIC", "-pthread", "-x", "c"]
MOST_COMPILERS = 4  # each can take 2 GB


@dataclass(frozen=True)
class Project:
    sources: tuple[Path, ...]
    includes: tuple[str, ...] = ()
    library_folders: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unit:
    """One source, and how it is compiled."""

    source: Path
    text: str  # with that of the user's headers
    command: list[str | Path]  # all but the source and the outputs
    precompiled: inputs.Inputs | None = None
    notice: str = ""  # why it is slow


@dataclass(frozen=True)
class Outcome:
    failure: Ending | None = None
    discards: tuple[nodiscard.Discard, ...] = ()


def compilers() -> AbstractContextManager[Executor]:
    return crew(min(len(os.sched_getaffinity(0)), MOST_COMPILERS))


def build_project(project: Project, program: Path, announce: Announce) -> Outcome:
    """Build `program`, whose folder takes the objects too."""
    project = _checked(project)
    units = [_unit(file, project, announce) for file in project.sources]
    objects = [program.with_name(f"{number}.o") for number in range(len(units))]
    with compilers() as pool:
        endings = pool.map(_compile, units, objects, [announce] * len(units))
        discards: list[nodiscard.Discard] = []
        for ending in endings:
            if ending.status != 0:
                return Outcome(ending)
            discards += nodiscard.discards(ending.output)
    command = [builds.compiler(), *objects, *_link_flags(project, units, announce), "-o", program]
    ending = builds.invoke(command, program.parent, builds.LIMITS)
    if ending.status != 0:
        return Outcome(ending)
    return Outcome(None, tuple(dict.fromkeys(discards)))  # a header's come once from each source


def _checked(project: Project) -> Project:
    """With absolute paths, as the compiler runs in another folder."""
    for file in project.sources:
        if file.suffix not in SOURCES:
            raise UnusableInput(f"{file}: expected one of {', '.join(SOURCES)}.")
        if not file.is_file():
            raise UnusableInput(f"{file}: no such file.")
    for definition in project.definitions:
        if not re.match(r"[A-Za-z_]\w*([=(]|$)", definition):
            raise UnusableInput(f"-D {definition}: expected NAME or NAME=VALUE.")
    if "" in project.libraries:
        raise UnusableInput("-l needs the name of a library.")
    # To a compiler, an empty entry of CPATH means the working folder.
    cpath = os.environ["CPATH"].split(os.pathsep) if os.environ.get("CPATH") else []
    return replace(
        project,
        sources=tuple(dict.fromkeys(file.resolve() for file in project.sources)),
        includes=tuple(map(os.path.abspath, (*project.includes, *cpath))),
        library_folders=tuple(map(os.path.abspath, project.library_folders)),
    )


def _unit(source: Path, project: Project, announce: Announce) -> Unit:
    text = tiers.with_own_headers(source, project.includes)
    own = [f"-I{folder}" for folder in project.includes]
    own += [f"-D{definition}" for definition in project.definitions]
    if source.suffix == ".c":
        return Unit(source, text, [builds.compiler(), *own, *C_FLAGS])
    tier = tiers.needed(text)
    checks: list[str | Path] = []
    if tier:
        builds.refresh(tier)
        checks = [*builds.marked_tensor(), "-include", interop.HEADER]
    if source.suffix == ".cu":
        nvcc, *flags = builds.nvcc_command()
        return Unit(source, text, [nvcc, *own, *checks, *flags])
    header: list[str | Path] = []
    precompiled, notice = None, ""
    if tier:
        header = builds.header(tier, announce)
        precompiled = builds.precompiled(tier)
        if obstacle := tiers.obstacle(tier, project.includes, project.definitions):
            header, precompiled = [], None
            notice = f"Compiling {source.name} without precompiled headers, because {obstacle}."
    flags = [*header, *checks, *builds.flags(), *builds.instrumentation(), "-x", "c++"]
    return Unit(source, text, [builds.compiler(), *own, *flags], precompiled, notice)


def _compile(unit: Unit, target: Path, announce: Announce) -> Ending:
    """The compiler's output is kept with the object, so that its warnings are given every time."""
    shared = unit.precompiled and unit.precompiled.digest
    key = store.digest(builds.setting(), unit.command, unit.source, shared)
    if (log := store.recall(key, target)) is not None:
        return Ending(None, 0, log)
    if unit.notice:
        announce(unit.notice)
    rule, started = target.with_suffix(".d"), time.time_ns()
    command = [*unit.command, "-c", unit.source, "-MD", "-MF", rule, "-o", target]
    ending = builds.invoke(command, target.parent, builds.LIMITS)
    if ending.status == 0:
        own = [str(word)[2:] for word in unit.command if str(word).startswith("-I")]
        read = builds.read_besides(rule, unit.precompiled)
        if used := inputs.collect(read, [*own, *builds.search_path()], started):
            store.remember(key, target, used, ending.output)
    return ending


def _link_flags(project: Project, units: list[Unit], announce: Announce) -> list[str | Path]:
    with_torch = bool(project.libraries) or any(tiers.needed(u.text) for u in units)
    with_cuda = any(unit.source.suffix == ".cu" or builds.uses_cuda(unit.text) for unit in units)
    flags: list[str | Path] = []
    if with_torch:
        builds.refresh("light")
        builds.header("light", announce)  # which the support objects need
    flags += builds.link_flags(with_torch, with_cuda)
    if with_torch:
        flags += interop.link_flags()
    ours = filter(None, (toolchain.libtorch(), toolchain.opencv(), toolchain.cuda_runtime()))
    folders = [*project.library_folders, *(str(library.files[0].parent) for library in ours)]
    for folder in dict.fromkeys(folders):
        flags += [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder]
    libraries = [f"-l{name}" for name in project.libraries]
    # A library of plugins or operators may be wanted only for what loading it registers. The group
    # lets static libraries come in any order.
    return [*flags, "-Wl,--no-as-needed,--start-group", *libraries, "-Wl,--end-group"]
