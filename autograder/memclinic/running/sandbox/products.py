"""Makes the build products that a program will want. Inside they are read-only, so no answer can alter them."""

import re
from importlib import import_module

from memclinic.running import editions, machine, programs, terminal, toolchain
from memclinic.running.build import builds, extensions, interop, tensorrt
from memclinic.running.commands import gpu
from memclinic.running.programs import Program

GUARDS_A_COMMAND = re.compile(r"memclinic\W{1,9}run\b|--memclinic")
BUILDS_SOURCES = re.compile(r"\.(c|cc|cpp|cxx|cu)\b")


def prepare(program: Program) -> None:
    if not program.driver and not machine.lacking(["compiler", *program.needs]):
        _for_commands(program)
    if program.language == terminal.LANGUAGE:
        return
    to_build, _ = programs.needs_of(program)
    if machine.lacking(to_build):
        return
    if program.project:
        if program.project.builder:
            import_module(program.project.builder).prepare()
    elif "pybind11" in to_build:
        extensions.prepare()
    elif editions.CPP in to_build:
        tensorrt.prepare(programs.cpp_edition(program))
    elif "compiler" in to_build:
        builds.prepare(program.source)


def _for_commands(program: Program) -> None:
    """What `memclinic run` and `pytest --memclinic` load, if the program or its files name them."""
    files = [file.content.decode(errors="replace") for file in (program.files or {}).values()]
    text = "\n".join([program.source, *files])
    calls = list(filter(GUARDS_A_COMMAND.search, text.replace("\\\n", " ").splitlines()))
    if not calls:
        return
    builds.command_library()
    if toolchain.has_gpu_driver():
        gpu.library()
    if any(map(BUILDS_SOURCES.search, calls)):
        builds.warm()
        interop.link_flags()
        if "torch::" in text:
            builds.prepare(text)
