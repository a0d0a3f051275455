"""Decides how a run ended, from the warden's account and the child's events."""

import re
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace

from memclinic.memory.buffers import Buffer
from memclinic.running import toolchain
from memclinic.running.channel import Event
from memclinic.running.reports import compile_errors, memory_faults, sanitizer
from memclinic.running.reports.faults import Fault, annotate, withheld, without_folders
from memclinic.running.reports.sites import Site, Sites
from memclinic.running.supervision.processes import MB, Ending, Limits

STICKY = re.compile(
    "illegal memory access|device-side assert|misaligned address|unspecified launch failure"
    "|illegal instruction was encountered|cudaErrorIllegalAddress|CUDA_ERROR_ILLEGAL_ADDRESS"
)
NO_MEMORY_TYPE = re.compile("MemoryError|bad_alloc")
# The allocators' own words, for those that raise an ordinary error: PyTorch's, OpenCV's and CUDA's.
NO_MEMORY_MESSAGE = re.compile(
    r"DefaultCPUAllocator: |\(-4:Insufficient memory\)|CUDA error: out of memory|^std::bad_alloc$"
)
# On a shared GPU, PyTorch lists so many of these that its own figures would be cut off.
OTHER_PROCESS = re.compile(r"Process \d+ has [\d.]+ \w+ memory in use\. ")
POISONED = "This error is sticky: every later CUDA call in the process would fail too."
NOWHERE: Site = {"line": 0, "step": 0, "frames": []}


def diagnose(
    ending: Ending,
    events: list[Event],
    sites: Sites,
    limits: Limits,
    buffers: dict[str, Buffer],
    goal: str,
) -> Fault | None:
    """None if the child sent the `goal` event, which marks its proper end, and all was well."""
    first = {event["event"]: event for event in reversed(events)}
    fault, used = first.get("fault"), {**NOWHERE, "step": len(sites.steps)}
    if fault:
        used = (
            fault["used"]
            if sites.line(fault["used"]) or not sites.line(fault["main"])
            else fault["main"]
        )
    elif "exception" in first:
        used["line"] = first["exception"].get("line") or 0
    if error := first.get("nvrtc-error"):
        return compile_errors.explain(Ending(None, 1, error["log"]), error["filename"], False)
    found = _classify(ending, first, used, sites, limits, buffers, goal)
    if found is None:
        return None
    if (doing := sites.doing(used)) and doing not in found.detail:
        found = replace(found, detail=f"{found.detail} The check was {doing}.".strip())
    return replace(found, log=found.log or without_folders(_log(ending, first)))


def _classify(
    ending: Ending,
    first: dict[str, Event],
    used: Site,
    sites: Sites,
    limits: Limits,
    buffers: dict[str, Buffer],
    goal: str,
) -> Fault | None:
    fault, exception, late = map(first.get, ("fault", "exception", "late-cuda-error"))
    line = sites.line(used)
    at = f" at line {line}" if line else ""
    if ending.stopped:
        headline, detail = broken_limit(ending.stopped, limits, at)
        return Fault(ending.stopped, headline, detail, annotate((line, "stopped here")))
    if refused := first.get("withheld"):
        return withheld(str(refused["what"]), int(refused["line"]))
    if stray := first.get("kernel-fault"):
        told = Fault(str(stray["kind"]), str(stray["headline"]), str(stray["detail"]))
        return sanitizer.enrich(told, stray["report"], stray["filename"])
    if misfit := first.get("bad-binding"):
        return _bad_binding(misfit)
    if fault and "on-device" in first:
        detail = f"The CPU touched {fault['address']:#x}{at}, and CUDA says that address is in GPU memory."
        return Fault(
            "device-pointer",
            "Segmentation fault: a device pointer used on the host.",
            detail,
            annotate((line, "runs on the CPU")),
        )
    if fault and fault["block"]:
        return memory_faults.explain(fault, used, sites, buffers)
    if (orphan := first.get("orphaned")) and re.search(
        "CUDA|illegal", (exception or late or {}).get("message", "")
    ):
        block = orphan["block"]
        misuse = {
            "block": block,
            "what": "address",
            "access": "used",
            "address": block["pages"],
            "stack": [],
        }
        return memory_faults.explain(misuse, used, sites, buffers)
    if exception:
        return _exception(exception, line, at)
    if ending.status is not None and ending.status < 0:
        return _signal(-ending.status, fault, line, at)
    if late:
        detail = f"{first_sentence(late['message'])} No call reported it before the program ended. {POISONED}"
        return Fault("cuda-error", "CUDA error:", detail)
    if goal not in first:
        return Fault(
            "exit",
            "Early exit.",
            f"The process ended itself, with status {ending.status}, as exit(), _exit() or os._exit() does.",
        )
    if ending.status != 0:
        return Fault("exit", f"The program ended with exit status {ending.status}.")
    return None


def _bad_binding(misfit: Event) -> Fault:
    story = [(int(line), str(label)) for label, line in misfit["story"][-20:]]
    at = f" at line {story[-1][0]}" if story[-1][0] else ""
    headline = f"Bad address for the engine{at}."
    return Fault(str(misfit["kind"]), headline, str(misfit["problem"]), annotate(*story))


def broken_limit(name: str, limits: Limits, at: str) -> tuple[str, str]:
    seconds = f"{limits.seconds:g} seconds"
    return {
        "endless-loop": (
            "Endless loop, or very slow code.",
            f"It was still computing{at} after {seconds}.",
        ),
        "deadlock": (
            "Deadlock, or a long sleep.",
            f"It was waiting{at}, and using no CPU, after {seconds}.",
        ),
        "input": (
            "Waiting for input.",
            f"It read standard input{at}, as input() and std::cin do, and nobody can type here.",
        ),
        "output-flood": (
            "Flood of output.",
            f"It was stopped{at} after printing {limits.output_bytes // MB} MB.",
        ),
        "out-of-memory": (
            "Runaway allocation.",
            f"It was stopped{at} on passing {limits.memory_bytes // MB:,} MB of memory.",
        ),
        "too-many-processes": (
            "Runaway forking.",
            f"It was stopped on starting over {limits.processes} processes.",
        ),
        "warden-lost": ("The run was killed.", "Something ended the process that supervised it."),
    }[name]


def first_sentence(message: str) -> str:
    """Drop the C++ backtrace and the boilerplate that libtorch appends."""
    text = re.split(r"\n(?:Exception raised from|Search for|CUDA kernel errors|frame #)", message)[
        0
    ]
    text = OTHER_PROCESS.sub("", " ".join(text.split()))[:700].removeprefix("CUDA error: ")
    return text if not text or text[-1] in ".?!" else text + "."


def _exception(exception: Event, line: int, at: str) -> Fault:
    name, message = exception["type"], first_sentence(exception["message"])
    if name in ("SyntaxError", "IndentationError", "TabError"):
        return Fault("compile-error", f"{name}{at}:", message, annotate((line, "does not parse")))
    if name == "CompileError" and (diagnostic := compile_errors.ERROR.search(exception["message"])):
        lines = annotate((line, "does not compile"))
        return Fault("compile-error", f"Compile error in the kernel{at}:", diagnostic[1], lines)
    if STICKY.search(message):
        detail = f"{message} Kernels run on after their launch, so the cause may be an earlier line. {POISONED}"
        return Fault("cuda-error", f"CUDA error{at}:", detail, annotate((line, "reported here")))
    lines = annotate((line, "raised here"))
    if NO_MEMORY_TYPE.search(name) or NO_MEMORY_MESSAGE.search(exception["message"]):
        return Fault("out-of-memory", f"Out of memory. {name}{at}:", message, lines)
    return Fault("exception", f"{name}{at}{':' if message else '.'}", message, lines)


def _signal(number: int, fault: Event | None, line: int, at: str) -> Fault:
    lines = annotate((line, "crashed here"))
    where = at + (memory_faults.inside(fault) if fault else "")
    if fault and fault["what"] == "stack-overflow":
        return Fault(
            "stack-overflow",
            f"Stack overflow{at}.",
            "Look for endless recursion or a huge local array.",
            lines,
        )
    if number in (signal.SIGSEGV, signal.SIGBUS):
        detail = ""
        if fault and fault["what"] == "address":
            meaning = memory_faults.meaning_of(fault["address"])
            detail = f"Address {fault['address']:#x} was {fault['access']}. {meaning}"
        name = "Segmentation fault" if number == signal.SIGSEGV else "Bus error"
        return Fault("segfault", f"{name}{where}.", detail, lines)
    if number in (signal.SIGILL, signal.SIGTRAP) and fault and _in_own_code(fault):
        return Fault(
            "missing-return",
            f"Missing return{at}.",
            "A function that should return a value reached its end without a `return`. "
            "(`__builtin_trap()` stops a program in the same way.)",
            annotate((line, "this function returned nothing")),
        )
    if number == signal.SIGABRT:
        return Fault(
            "abort", f"Aborted{where}.", "Something called abort(), as a failed assert does.", lines
        )
    if number == signal.SIGXFSZ:
        return Fault(
            "output-flood",
            "Flood of output.",
            "It wrote a file, or returned data, past the size limit.",
        )
    return Fault(
        "signal", f"Killed by signal {number} ({signal.strsignal(number)}){where}.", "", lines
    )


def _in_own_code(fault: Event) -> bool:
    """The C library's frame of a signal's delivery lies between the guard and the faulting code."""
    libraries = [library for library, _ in fault["stack"] if library != "libguard.so"]
    return libraries[1:2] == ["program"]


def _log(ending: Ending, first: dict[str, Event]) -> str:
    parts = []
    if ending.status is not None and ending.status < 0:
        parts.append(f"{signal.strsignal(-ending.status)} (signal {-ending.status})")
    if exception := first.get("exception"):
        parts.append(exception.get("log") or f"{exception['type']}: {exception['message']}")
    if fault := first.get("fault"):
        frames = [
            f"  {library}  {symbol}"
            for library, symbol in fault["stack"]
            if library != "libguard.so"
        ]
        stack = "\n".join(frames)
        if demangler := toolchain.tool("c++filt"):
            with suppress(subprocess.TimeoutExpired):  # a short name can stand for gigabytes
                stack = subprocess.run(
                    [demangler, "-p"], input=stack, capture_output=True, text=True, timeout=3
                ).stdout
        parts.append(f"Native stack, innermost first:\n{stack}")
    return "\n".join(parts)
