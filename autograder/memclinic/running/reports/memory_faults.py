"""Tells the story of a block that was misused: where it was allocated, lent, freed and used."""

from dataclasses import dataclass, replace
from typing import Any

from memclinic.memory.buffers import Buffer, Mark
from memclinic.memory.pictures import MemoryMap
from memclinic.running.channel import Event
from memclinic.running.reports.faults import Fault, annotate
from memclinic.running.reports.sites import Site, Sites

LIBRARIES = {
    "libcuda.": "the CUDA driver",
    "libopencv": "OpenCV",
    "libtensorrt": "TensorRT",
    "libnvinfer": "TensorRT",
    "libnvonnx": "TensorRT",
    "cv2": "OpenCV",
    "libtorch": "libtorch",
    "libc10": "libtorch",
    "_multiarray": "NumPy",
}
SUBJECTS = {"heap": "A block", "stack": "A local array", "device": "A device block"}


def inside(fault: Event) -> str:
    """Which library was running, as a phrase, if the program's own code was not."""
    for library, _ in fault["stack"]:
        if library == "program":
            break
        for prefix, name in LIBRARIES.items():
            if library.startswith(prefix):
                return f", inside {name}"
    return ""


def meaning_of(address: int) -> str:
    """For an address in no block. A member lies a little after its object, and a cast may step back."""
    if address < 4096:
        return "That is a null pointer."
    if address >= 2**64 - 4096:
        return f"That is a null pointer minus {2**64 - address} bytes."
    return "No known block lies there."


@dataclass(frozen=True)
class Misuse:
    kind: str
    headline: str
    label: str  # for the line at fault
    sentence: str
    offset: int  # from the block's first byte


def explain(fault: Event, used: Site, sites: Sites, buffers: dict[str, Buffer]) -> Fault:
    block = fault["block"]
    misuse = misuse_of(fault, sites.where(used), inside(fault))
    life = life_of(block)
    told = in_a_row([f"{verb} {sites.where(site)}" for verb, site in life])
    detail = f"{SUBJECTS[block['kind']]} of {block['size']:,} bytes was {told}. {misuse.sentence}"
    lines = [(sites.line(site), verb) for verb, site in [*life, (misuse.label, used)]]
    device = "cuda:0" if block["kind"] == "device" else "cpu"
    mark = Mark(block["address"] + misuse.offset, misuse.label, sites.block(block), device)
    picture = MemoryMap(_pointing_into(block, mark, sites, buffers), mark)
    return Fault(misuse.kind, misuse.headline, detail, annotate(*lines), picture)


def misuse_of(fault: Event, where: str, library: str) -> Misuse:
    """`where` and `library` are phrases, such as "at line 3" and ", inside OpenCV"."""
    block, what, access = fault["block"], fault["what"], fault["access"]
    offset = fault["address"] - block["address"]
    if block["kind"] != "heap" and 0 <= fault["address"] - block["pages"] < block["size"] * 9:
        offset = fault["address"] - block["pages"]
    if what == "double-free":
        return Misuse(what, "Double free.", "freed again", f"It was freed again {where}.", offset)
    if what == "invalid-free":
        end = f"An address {offset:,} bytes into it was freed {where}; only a block's start can be."
        return Misuse(what, "Invalid free.", "freed by the wrong address", end, offset)
    if block["freed"]:
        end = f"It was {access} after that, {where}{library}."
        return Misuse("use-after-free", "Use after free.", f"{access} after that", end, offset)
    if what == "overclaimed":
        label, offset = "claims too much", block["size"]
        end = f"The tensor reaches {_end_of_loan(block) - offset:,} bytes past the block's end."
    elif what == "overwritten":
        label = "found damaged"
        end = f"Byte {offset:,}, past its end, had been written when the block was freed {where}."
    else:
        label = f"{access} out of bounds"
        side = "before its start" if offset < 0 else "past its end"
        end = f"Byte {offset:,}, {side}, was {access} {where}{library}."
    return Misuse("out-of-bounds", "Out of bounds.", label, end, offset)


def _end_of_loan(block: dict[str, Any]) -> int:
    return int(block["lent"] + block["lent_size"] - block["address"])


def life_of(block: dict[str, Any]) -> list[tuple[str, Any]]:
    """What happened to a block before its misuse, each with its site."""
    on_stack = block["kind"] == "stack"
    life = [] if on_stack else [("allocated", block["allocated"])]
    if "lent" in block:
        life.append(("borrowed", block["borrowed"]))
    if block["freed"]:
        life.append(("went out of scope" if on_stack else "freed", block["released"]))
    return life


def in_a_row(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def _pointing_into(
    block: dict[str, Any], mark: Mark, sites: Sites, buffers: dict[str, Buffer]
) -> dict[str, Buffer]:
    known = {
        name: b for name, b in buffers.items() if b.block and b.block.address == block["address"]
    }
    # An owner that was located earlier is gone by now, or the block would not have been freed.
    known = {
        name: b
        for name, b in known.items()
        if not block["freed"] or b.role not in ("owner", "view")
    }
    if not known and "lent" in block:
        line = sites.line(block["borrowed"])
        name = f"pointer from line {line}" if line else "the caller's"
        known[name] = Buffer(
            "",
            "borrower",
            mark.device,
            block["lent"],
            (block["lent_size"],),
            (1,),
            "",
            1,
        )
    return {name: replace(buffer, block=mark.block) for name, buffer in known.items()}
