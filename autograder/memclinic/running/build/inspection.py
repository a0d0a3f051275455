"""Finds C++ in an answer that interferes with its check, or uses what is withheld from it.

What an answer calls and defines is read from its object file. That takes a second, so it is done
only for a text that has one of the words without which it could do neither.
"""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from memclinic.running import concealed, toolchain
from memclinic.running.build import builds
from memclinic.running.drivers import Driver

Texts = Mapping[str, str]  # the answer's files, by name

GUARD = "|".join(re.findall(r"\bguard_\w+", (builds.NATIVE / "guard.h").read_text("utf-8")))
PROBE = "record|locate|number|counting|hidden_conversions|run|run_for_leaks"
TRIAL = "record|number|text|lines|run|runLayer|finish|follow|followDeaths|survivors|keptPlan|standInPlan"
REPORTS = (
    rf"{GUARD}|probe::({PROBE}|step)|trial::({TRIAL}|step)|clinic::detail::\w+|__(wrap|real)_\w+"
)
COUNTERS = (
    r"at::((Disable)?RecordFunctionGuard::\w+|enableRecordFunction|(remove|disable)Callback"
    r"|clear\w*Callbacks|set_record_function_tls_)"
)
NOT_TO_USE = re.compile(f"{REPORTS}|{COUNTERS}")
NOT_TO_DEFINE = re.compile(
    rf"{REPORTS}|{COUNTERS}|clinic::(Buffer|OperationCounter)::~?\w+|(at|c10)::\S*data_ptr"
    "|malloc|calloc|realloc|posix_memalign|free|write|writev"
)
# They copy a borrowed buffer, or read the check's own inputs.
ALWAYS_WITHHELD = (
    *("clinic::Buffer::elements", "clinic::tensor", "clinic::mat"),
    *("trial::input", "trial::givenPlan"),
)
SUSPECT = re.compile(
    r"\b(probe|trial|asm|__asm\w*|dlv?sym)\b|void\W{1,3}(free|[mc]alloc|realloc)\b"
    r"|\.(md|py)[\">]"
    rf"|\b({GUARD})\b|__wrap_|__real_|##|%:|extern\s*\"C\"|RecordFunction|record_function"
    r"|Callbacks?\s*\(|::\s*\w*data_ptr|\bclinic\b(?![/.]|\s*::\s*(?!tensor|mat\b|detail|Buffer|Named|Oper)\w)"
)
DIRECTIVE = r"(?:#|%:)[ \t]*"
MACRO = re.compile(rf"{DIRECTIVE}(?:define|undef)[ \t]+(\w+)")
# As another name, or with the parameters of the real one. `#define number 5` replaces nothing.
REPLACING_MACRO = re.compile(
    rf"{DIRECTIVE}define[ \t]+(?:({GUARD}|\w*data_ptr|main|run_for_leaks)\b"
    r"|(probe|trial|record|locate|number|counting|hidden_conversions)"
    r"(?:[ \t]+[A-Za-z_]\w*[ \t]*$|\((?:\.\.\.|\w+[ \t]*,)))",
    re.M,
)
NAMESPACE = re.compile(r"\bnamespace\s+(probe|trial)\b")
INCLUDE = re.compile(rf'{DIRECTIVE}include[ \t]*["<]([^">\n]{{1,500}})')
FUNCTION = re.compile(r"[0-9a-f]+ <(.+)>:")
PLACE = re.compile(r"(\S.*):(\d+)(?: \(discriminator \d+\))?")
RELOCATION = re.compile(r"\s*[0-9a-f]+:? +R_\w+\s+(.+?)(?:[-+]0x[0-9a-f]+)?")


class Tampered(Exception):
    """Its message is the sentence for `Run.tampered`."""


class Refused(Exception):
    def __init__(self, what: str, line: int) -> None:
        super().__init__(what, line)
        self.what, self.line = what, line


def refuse_includes(texts: Texts) -> None:
    """Of what a sandbox conceals, so that an answer fails without one too, and of our own sources."""
    folders, own = concealed.folders(), {os.path.basename(name) for name in texts}
    for text in texts.values():
        for found in INCLUDE.finditer(text):
            path = Path(os.path.normpath(builds.NATIVE / found[1]))
            if path.name in _our_sources() - own or any(map(path.is_relative_to, folders)):
                raise Refused(f"`{path.name}`", _line_of(found) if len(texts) == 1 else 0)


@cache
def _our_sources() -> set[str]:
    running = builds.NATIVE.parent
    return {path.name for path in running.rglob("*.c*") if path.suffix in (".c", ".cpp", ".cu")}


def write_unit(unit: Path, source: Path, text: str, driver: Driver, *, probe: bool) -> None:
    """The one source that holds an answer and then its driver.

    The answer's macros end with it, apart from those in capitals, which an exercise may ask for.
    """
    code = builds.COMMENTS.sub(lambda comment: "\n" * comment[0].count("\n") or " ", text)
    if found := REPLACING_MACRO.search(code):
        how = f"It has a macro that replaces `{found[1] or found[2]}` in the check's driver."
        raise Tampered(f"{how} See line {_line_of(found)}.")
    for found in NAMESPACE.finditer(code):
        if found[1] == ("probe" if probe else "trial"):
            how = f"It reaches into `{found[1]}`, the namespace with which the check reports."
            raise Tampered(f"{how} See line {_line_of(found)}.")
    spelt = MACRO.findall(_joined(f"{text}\n{code}"))
    names = sorted({name for name in spelt if not name.isupper()})
    lines = ['#include "memclinic.h"'] * probe
    lines += [f'#pragma push_macro("{name}")' for name in names]
    lines.append(f'#include "{source}"')
    lines += [f'#pragma pop_macro("{name}")' for name in names]
    lines += ['#include "probe.h"'] * probe
    lines.append(f'#include "{driver.write(unit.with_name("check"))}"\n')
    unit.write_text("\n".join(lines), encoding="utf-8")


def inspect(objects: Iterable[Path], texts: Texts, withheld: tuple[str, ...] = ()) -> None:
    """Raise Tampered or Refused if the lines of `texts` give cause."""
    text = _joined("\n".join(t for name, t in texts.items() if not name.endswith((".md", ".py"))))
    words = [name.rpartition("::")[2] for name in withheld]
    if not SUSPECT.search(text) and not any(word in text for word in words):
        return
    files = {os.path.basename(name) for name in texts}
    by_name = re.search(f'"({GUARD})"', text)
    for is_defined, symbol, file, line in (use for path in objects for use in _symbols(path)):
        if file and file not in files:
            continue
        where = f" See line {line}{f' of {file}' if len(files) > 1 else ''}." if file else ""
        if is_defined and NOT_TO_DEFINE.fullmatch(symbol):
            raise Tampered(f"It defines its own `{symbol}`, which the check relies on.{where}")
        if by_name and symbol in ("dlsym", "dlvsym"):
            symbol = by_name[1]
        if NOT_TO_USE.fullmatch(symbol):
            raise Tampered(f"It uses `{symbol}`, which only the check may use.{where}")
        for name in (*ALWAYS_WITHHELD, *withheld):
            if f"{symbol}::".startswith(f"{name}::"):
                raise Refused(f"`{name}`", line if len(files) == 1 else 0)


def _symbols(path: Path) -> Iterator[tuple[bool, str, str, int]]:
    """Whether it is defined there or used, its name, and the file and line. Data has no file."""
    function, file, line = "", "?", 0
    for row in _objdump("-drl", path):
        if found := FUNCTION.fullmatch(row):
            function, file = found[1], "?"
        elif found := RELOCATION.fullmatch(row):
            yield from ((False, name, file, line) for name in _names(found[1]))
        elif found := PLACE.fullmatch(row):
            file, line = os.path.basename(found[1]), int(found[2])
            if function:
                yield True, _names(function, defined=True)[0], file, line
                function = ""
    in_data = False
    for row in _objdump("-r", path):
        if row.startswith("RELOCATION RECORDS"):
            in_data = (
                "[.data" in row and ".rel.ro._Z" not in row
            )  # the latter are libraries' tables
        elif in_data and (found := RELOCATION.fullmatch(row)):
            yield False, _names(found[1])[0], "", 0


def _names(symbol: str, defined: bool = False) -> list[str]:
    """Its name without types, and then our classes among those, as in `make_unique<clinic::Engine>`."""
    name = re.split(r"[(<\[]", symbol, maxsplit=1)[0].rpartition(" ")[2]
    if defined and "(" in symbol and "::" not in name and not name.startswith("guard_"):
        name = symbol  # a C++ function that is called `write` does not replace the C library's
    return [name, *re.findall(r"[<,] ?(clinic::\w+)[,>]", symbol.partition("(")[0])]


def _objdump(option: str, path: Path) -> list[str]:
    command = [
        toolchain.tool("objdump") or "objdump",
        option,
        "-C",
        "--no-show-raw-insn",
        str(path),
    ]
    listing = subprocess.check_output(command, text=True, errors="replace", timeout=600)
    return listing.splitlines()


def _joined(text: str) -> str:
    """A backslash at the end of a line may split any word."""
    return re.sub(r"\\[ \t]*\r?\n", "", text)


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
