"""Tells each event that a process sent as a finding."""

import re
import signal
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from memclinic import explain
from memclinic.running.channel import Event
from memclinic.running.commands import causes
from memclinic.running.commands.findings import Finding, Stack
from memclinic.running.commands.symbols import Sent, Symbols
from memclinic.running.reports import diagnosis, memory_faults

FORGOTTEN = "Its block was freed so long ago that the record is gone, or the address is far outside its block."
DEBUG_FLAG = (
    "Compile it with -g (in CMake, -DCMAKE_BUILD_TYPE=RelWithDebInfo) to get files and lines."
)


@dataclass(frozen=True)
class Teller:
    only_source: Path | None = None  # if one file was run, its lines need no file name
    symbols: Symbols = field(default_factory=Symbols)

    def tell(self, event: Event) -> Finding | None:
        tellers = {
            "fault": self._fault,
            "finding": self._finding,
            "python-exception": self._python_exception,
            "late-cuda-error": _late_cuda_error,
        }
        finding = tellers[event["event"]](event) if event["event"] in tellers else None
        if not finding:
            return None
        advice = (*finding.advice, *_debug_advice(finding.stacks))
        return replace(
            finding, advice=advice, pid=event.get("pid", 0), command=event.get("command", "")
        )

    def stack(self, label: str, sent: list[Sent]) -> Stack:
        return Stack(label, self.symbols.frames(sent))

    def where(self, stack: Stack) -> str:
        frame = stack.blamed
        if not frame:
            return "outside your code"
        if not frame.line:
            return f"in {frame.function} ({frame.place})"
        if self.only_source and Path(frame.file).resolve() == self.only_source:
            return f"at line {frame.line}"
        return f"at {frame.place}"

    def _finding(self, event: Event) -> Finding:
        stacks = tuple(self.stack(each["label"], each["frames"]) for each in event["stacks"])
        places = {f"{{{index}}}": self.where(stack) for index, stack in enumerate(stacks)}
        headline, detail = (
            re.sub(r"\{\d+\}", lambda mark: places.get(mark[0], mark[0]), event[name])
            for name in ("headline", "detail")
        )
        return Finding(event["kind"], headline, detail, stacks, event["goes_on"])

    def _python_exception(self, event: Event) -> Finding | None:
        """Python has printed the exception, so there is something to add only if it is a known one."""
        advice = usual_causes(f"{event['type']}: {event['message']}")
        if not advice:
            return None
        raised = self.stack("raised", event["frames"])
        headline = f"{event['type']} {self.where(raised)}:"
        return Finding(
            "exception",
            headline,
            diagnosis.first_sentence(event["message"]),
            (raised,),
            advice=advice,
        )

    def _fault(self, event: Event) -> Finding:
        used = self.stack("", event["used"] + event["caller"])
        if "block" in event and not event["on_device"]:
            return self._block(event, used)
        is_mapped = "mapping" in event or len(event["region"].split()) > 5  # the sixth is a file
        if is_mapped and (finding := self._mapping(event, used)):
            return finding
        where = self.where(used) + _inside(used)
        kind, headline, detail = _crash(event, where)
        if event["exception"]:
            name = self.symbols.demangled(f"_ZTS{event['exception']}").removeprefix(
                "typeinfo name for "
            )
            kind, headline = "uncaught-exception", f"Uncaught {name} {self.where(used)}:"
            if diagnosis.STICKY.search(detail):
                kind = "cuda-error"
        label = "thrown" if event["exception"] else "stopped" if kind == "stopped" else "crashed"
        said = f"what(): {event['message']}" if event["exception"] else event["message"]
        return Finding(
            kind, headline, detail, (replace(used, label=label),), advice=usual_causes(said)
        )

    def _block(self, event: Event, used: Stack) -> Finding:
        block = event["block"]
        misuse = memory_faults.misuse_of(event, self.where(used), _inside(used))
        life = [self.stack(verb, sent) for verb, sent in memory_faults.life_of(block)]
        name = causes.name_of(life[0].frames) if block["kind"] == "heap" else None
        size = f"{block['size']:,} bytes"
        subject = (
            f"{name} ({size})" if name else f"{memory_faults.SUBJECTS[block['kind']]} of {size}"
        )
        return Finding(
            misuse.kind,
            misuse.headline,
            f"{subject} was {self._told(life)}. {misuse.sentence}",
            (*life, replace(used, label=misuse.label)),
            advice=causes.reasons(name, life[-1].frames) if block["freed"] else (),
        )

    def _mapping(self, event: Event, used: Stack) -> Finding | None:
        mapping, access = event.get("mapping", {}), event["access"]
        _, rights, *rest = event["region"].split(maxsplit=5) or ["", ""]
        life = [
            self.stack(verb, mapping[verb])
            for verb in ("mapped", "borrowed", "unmapped")
            if verb in mapping
        ]
        file = (mapping["file"] if mapping else rest[-1]).removesuffix(" (deleted)")
        subject = f"The file {file}" if file else "Memory"
        if file.startswith(("/dev/shm/", "/memfd:")):
            subject = f"The shared memory {file.rpartition('/')[2]}"
        story = (
            f"{subject} ({mapping['size']:,} bytes) was {self._told(life)}."
            if life
            else f"{subject} is mapped there."
        )
        where = self.where(used) + _inside(used)
        if "unmapped" in mapping:
            kind, headline, label = "use-after-unmap", "Use after unmap.", f"{access} after that"
            end, advice = (
                f"It was {access} after that, {where}.",
                causes.reasons(None, life[-1].frames),
            )
        elif event["signal"] == signal.SIGBUS:
            kind, headline, label = (
                "beyond-the-file",
                "Bus error: a mapping reaches beyond its file.",
                access,
            )
            end = f"It was {access} {where}, at a place that the file does not have."
            advice = (
                "The file is shorter than the mapping, or was truncated, or its file system is full.",
            )
        elif access == "written" and rights.startswith("r-"):
            kind, headline, label = "read-only", "Write to read-only memory.", "written"
            end = f"The memory is read-only, and was written {where}."
            advice = (
                "A tensor cannot be read-only, whatever it was made from. Copy the data, or map it writable.",
            )
        else:
            return None
        return Finding(
            kind, headline, f"{story} {end}", (*life, replace(used, label=label)), advice=advice
        )

    def _told(self, life: list[Stack]) -> str:
        return memory_faults.in_a_row([f"{stack.label} {self.where(stack)}" for stack in life])


def usual_causes(message: str) -> tuple[str, ...]:
    """What `memclinic explain` knows of a message."""
    for error in explain.recognise(message)[:1]:
        lines = [f"Usual cause: {cause}" for cause in error.causes]
        return (*lines, f"Try first: {error.first}", f"Lesson: {error.lesson}")
    return ()


def _crash(event: Event, where: str) -> tuple[str, str, str]:
    """The kind, headline and detail of a fault in no block or mapping that the guard knows."""
    number, address, what = event["signal"], event["address"], event["what"]
    touched = f"Address {address:#x} was {event['access']}."
    if what == "stopped":
        return what, where, ""
    if event["on_device"]:
        headline = "Segmentation fault: a device pointer used on the host."
        return (
            "device-pointer",
            headline,
            f"The CPU touched {address:#x} {where}, and CUDA says that address is in GPU memory.",
        )
    if event["in_arena"]:
        verb = event["access"] if what == "address" else "freed"
        detail = f"Address {address:#x} was {verb} {where}. {FORGOTTEN}"
        return "use-after-free", "Use after free.", detail
    if what == "stack-overflow":
        return what, f"Stack overflow {where}.", "Look for endless recursion or a huge local array."
    if number in (signal.SIGSEGV, signal.SIGBUS):
        name = "Segmentation fault" if number == signal.SIGSEGV else "Bus error"
        meaning = memory_faults.meaning_of(address)
        return "segfault", f"{name} {where}.", f"{touched} {meaning}" if what == "address" else ""
    if number == signal.SIGABRT:
        said = diagnosis.first_sentence(event["message"])
        return "abort", f"Aborted {where}.", said or "Something called abort()."
    return "signal", f"Killed by signal {number} ({signal.strsignal(number)}) {where}.", ""


def _late_cuda_error(event: Event) -> Finding:
    said = diagnosis.first_sentence(event["message"])
    detail = f"{said} No call reported it before the program ended."
    return Finding("cuda-error", "CUDA error:", detail, advice=usual_causes(event["message"]))


def _inside(stack: Stack) -> str:
    called = stack.frames[: stack.frames.index(stack.blamed)] if stack.blamed else stack.frames
    return memory_faults.inside({"stack": [(Path(frame.module).name, "") for frame in called]})


def _debug_advice(stacks: Iterable[Stack]) -> list[str]:
    blamed = filter(None, (stack.blamed for stack in stacks))
    bare = dict.fromkeys(frame.place for frame in blamed if frame.module and not frame.line)
    return [f"{name} has no debug information. {DEBUG_FLAG}" for name in bare]
