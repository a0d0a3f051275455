"""Builds pybind11 modules, without libtorch. Each source's object is cached by its text."""

import os
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from memclinic.errors import RunnerFault
from memclinic.running import toolchain
from memclinic.running.build import builds, inputs
from memclinic.running.build import cache as store
from memclinic.running.build.cells import ANSWER_LIMITS
from memclinic.running.build.projects import compilers
from memclinic.running.supervision.processes import Ending

HEADER = Path(__file__).with_name("extension.h")
SOURCES = (".cpp", ".cc", ".cxx")

Files = Mapping[str, str]  # the text of each source and header, by its relative path


def build(
    name: str, files: Files, folder: Path, announce: builds.Announce = builds.on_stderr
) -> Ending | None:
    """Build `folder`/NAME.so, which Python imports as NAME. Returns only a failure.

    The compiler's messages name each file as `files` does.
    """
    scratch = folder / f"{name}.build"
    scratch.mkdir(parents=True)
    for path, text in files.items():
        if not (scratch / path).resolve().is_relative_to(scratch.resolve()):
            raise ValueError(f"{path} is not a path inside the module's folder")
        (scratch / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch / path).write_text(text, encoding="utf-8", errors="replace")
    header, shared_objects = prepare(announce)
    sources = sorted(path for path in files if path.endswith(SOURCES))
    with compilers() as pool:
        endings = list(pool.map(lambda path: _compile(path, files, header, scratch), sources))
    if failure := next(filter(None, endings), None):
        return failure
    objects: list[str | Path] = [*(f"./{path}.o" for path in sources), *shared_objects]
    linker = ["-fuse-ld=lld"] if toolchain.tool("ld.lld") else []
    module = folder.absolute() / f"{name}.so"
    command = [builds.compiler(), "-shared", *linker, *objects, "-pthread", "-o", module]
    ending = builds.invoke(command, scratch, ANSWER_LIMITS)
    return ending if ending.status != 0 else None


def prepare(announce: builds.Announce = builds.on_stderr) -> tuple[list[str | Path], list[Path]]:
    """Precompile pybind11 if need be. Returns the flags that use it, and the objects to link."""
    folder = _shared_folder()
    # A copy, because a precompiled header is void once its source's timestamp changes.
    source = store.ensure(folder / HEADER.name, lambda to: to.write_bytes(HEADER.read_bytes()))

    def precompile(target: Path) -> None:
        announce("Precompiling pybind11's headers. This happens once, and takes a few seconds.")
        more = ["-fpch-instantiate-templates", "-fpch-codegen"] if toolchain.is_clang() else []
        _must_compile([*more, "-x", "c++-header", source], target)

    if not toolchain.is_clang():
        store.ensure(folder / f"{HEADER.name}.gch", precompile)
        return ["-include", source], []
    # clang can also generate the header's inline functions once, which saves most of a compilation.
    built = store.ensure(folder / "extension.pch", precompile)
    code = store.ensure(folder / "extension.o", lambda target: _must_compile([built], target))
    return ["-include-pch", built, "-Xclang", "-fno-validate-pch"], [code]


@cache
def _flags() -> tuple[str, ...]:
    words = ["-std=c++20", "-O0", "-gdwarf-4", "-g1", "-fno-omit-frame-pointer", "-fPIC"]
    words += ["-pthread", "-fvisibility=hidden", "-Wreturn-type"]
    # As in builds.flags(): a missing `return` stops there, and the guard explains a bad index.
    words += ["-fsanitize=return", "-fsanitize-undefined-trap-on-error", "-D_GLIBCXX_NO_ASSERTIONS"]
    return (*words, *(f"-isystem{place}" for place in _pybind11().includes))


def _pybind11() -> toolchain.Library:
    if not (library := toolchain.pybind11()):
        raise RunnerFault("pybind11's headers are missing.")
    return library


def _shared_folder() -> Path:
    """Inside the toolchain's folder, which a sandbox can read."""
    versions = [file.read_bytes() for file in (HEADER, *_pybind11().files)]
    return builds.folder() / f"pybind11-{store.digest(_flags(), versions)}"


def _must_compile(arguments: list[str | Path], target: Path) -> None:
    command = [builds.compiler(), *_flags(), "-c", *arguments, "-o", target]
    ending = builds.invoke(command, target.parent, builds.LIMITS)
    if ending.status != 0:
        raise RunnerFault(f"Could not build {target.name}:\n{ending.output[-3000:]}")


def _compile(path: str, files: Files, header: list[str | Path], scratch: Path) -> Ending | None:
    target, rule = scratch / f"{path}.o", scratch / f"{path}.d"
    visible = _visible_to(path, files)
    key = store.digest(builds.setting(), _shared_folder(), path, visible)
    if store.recall(key, target) is not None:
        return None
    # g++ spends seconds on the precompiled header's templates, even in a source that uses none.
    if not toolchain.is_clang() and not any("pybind11" in text.lower() for _, text in visible):
        header = []
    started = time.time_ns()
    command = [builds.compiler(), *header, *_flags(), "-c", f"./{path}"]
    command += ["-MMD", "-MF", f"./{path}.d", "-o", f"./{path}.o"]
    ending = builds.invoke(command, scratch, ANSWER_LIMITS)
    if ending.status != 0:
        return ending
    read = [os.path.normpath(scratch.absolute() / file) for file in inputs.read_by_compiler(rule)]
    if used := inputs.collect(read, [], started, (scratch.absolute(), _shared_folder())):
        store.remember(key, target, used)
    return None


def _visible_to(source: str, files: Files) -> list[tuple[str, str]]:
    """The source, every header, and any other source that some file names and so might include."""
    everything = "\n".join(files.values())
    return sorted(
        (path, text)
        for path, text in files.items()
        if path == source or not path.endswith(SOURCES) or PurePosixPath(path).name in everything
    )
