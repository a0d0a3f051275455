"""Cuts a compiler's output down to the first error and the learner's line."""

import re
import warnings
from collections.abc import Collection
from dataclasses import replace
from posixpath import normpath

from memclinic.running.reports.faults import Fault, annotate, without_folders
from memclinic.running.supervision.processes import Ending

# g++ and clang write file:line:column:, and NVIDIA's compilers file(line):.
DIAGNOSTIC = re.compile(r"^(?P<file>[^\n:]+?)(?::(\d+)(?::\d+)?|\((\d+)\)): +(?P<text>.*)$", re.M)
ERROR = re.compile(r"(?:fatal |catastrophic )?error: (.*)")
OPENED = re.compile(r"note: to match this '\{'")
ASKED = re.compile("requested here|required from here|expanded from|in expansion of")
CANNOT_CALL = "The check cannot call your code:"
UNDEFINED = re.compile(r"undefined (?:symbol: |reference to [`'])(.+?)'?$", re.M)


def explain(ending: Ending, filename: str, has_driver: bool) -> Fault:
    log = without_folders(ending.output)
    if ending.stopped and ending.stopped != "output-flood":
        return Fault(
            "compile-error", f"The compiler had to be stopped ({ending.stopped}).", log=log
        )
    found = [
        (m["file"].rpartition("/")[2], int(m[2] or m[3]), m["text"])
        for m in DIAGNOSTIC.finditer(log)
    ]
    first = next((index for index, (_, _, text) in enumerate(found) if ERROR.match(text)), None)
    if first is None:
        return _link_error(log)
    file, line, text = found[first]
    message = ERROR.sub(r"\1", text)
    if file != filename:
        if has_driver and re.search(
            r"redefinition of '(int )?main|conflicting.{0,80}main", message
        ):
            return Fault(
                "compile-error",
                "An answer must not define main():",
                "the check brings its own.",
                log=log,
            )
        # An error inside a template is traced to its user: clang afterwards, g++ beforehand.
        line = next((n for name, n, note in found if name == filename and ASKED.search(note)), 0)
        if has_driver and not line:
            advice = "Keep the names, parameters and return types that the exercise gives."
            return Fault("compile-error", CANNOT_CALL, f"{message}. {advice}", log=log)
    notes = found[first + 1 : first + 2]
    if opened := next((n for name, n, note in notes if name == filename and OPENED.match(note)), 0):
        detail = f"{message}. A `}}` is missing, here or further down."
        lines = annotate((opened, "its { is never closed"))
        return Fault("compile-error", f"Compile error at line {opened}:", detail, lines, log=log)
    headline = f"Compile error at line {line}:" if line else f"Compile error in {file}:"
    return Fault("compile-error", headline, message, annotate((line, "does not compile")), log=log)


def among(ending: Ending, paths: Collection[str], shown: str) -> Fault:
    """As `explain`, for several files. Only the file that is `shown` has its lines marked."""
    found = [(normpath(m["file"]), m["text"]) for m in DIAGNOSTIC.finditer(ending.output)]
    failed = next((file for file, text in found if ERROR.match(text)), None)
    if failed not in paths:  # an error inside a template belongs to the file that used it
        failed = next((file for file, text in found if file in paths and ASKED.search(text)), shown)
    fault = explain(ending, str(failed).rpartition("/")[2], False)
    if failed == shown:
        return fault
    headline = fault.headline.replace("error at line", f"error in {failed} at line")
    return replace(fault, headline=headline, lines={})


def of_python(source: str, filename: str) -> Fault | None:
    """The syntax error in Python source that cannot be run here."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, filename, "exec", dont_inherit=True)
    except SyntaxError as error:
        at = f" at line {error.lineno}" if error.lineno else ""
        lines = annotate((error.lineno or 0, "does not parse"))
        return Fault("compile-error", f"{type(error).__name__}{at}:", f"{error.msg}.", lines)
    except (ValueError, RecursionError, MemoryError):
        return Fault(
            "compile-error", "Python cannot parse it:", "it is too deeply nested, or is not text."
        )
    return None


def _link_error(log: str) -> Fault:
    missing = UNDEFINED.search(log)
    if not missing:
        return Fault("compile-error", "The program did not build:", log.strip()[:400], log=log)
    if missing[1] in ("main", "__real_main"):
        return Fault("compile-error", "Link error:", "the program has no main().", log=log)
    return Fault(
        "compile-error", "Link error:", f"{missing[1]} is declared but never defined.", log=log
    )
