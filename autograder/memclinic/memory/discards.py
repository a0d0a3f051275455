"""Tells from the caller's bytecode whether the result of the call in progress will be dropped."""

import dis
from functools import lru_cache
from types import CodeType, FrameType

JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")


def result_is_dropped(frame: FrameType, method: str) -> bool:
    return _dropped(frame.f_code, frame.f_lasti, method)


@lru_cache(maxsize=4096)
def _dropped(code: CodeType, offset: int, method: str) -> bool:
    program = list(dis.get_instructions(code))
    at = {instruction.offset: index for index, instruction in enumerate(program)}
    index = at[max(start for start in at if start <= offset)]
    index += program[index].opname == "PRECALL"  # Python 3.11 may make the call from there
    call, index = program[index], index + 1
    # In list(map(Tensor.cpu, tensors)), the call in progress is not the conversion.
    if not call.opname.startswith("CALL") or not any(
        step.argval == method and _start(step) == _start(call) for step in program
    ):
        return False
    while program[index].opname in (*JUMPS, "EXTENDED_ARG"):
        index = at[program[index].argval] if program[index].opname in JUMPS else index + 1
    after = program[index]
    if after.opname == "STORE_FAST":
        return _never_read(after.argval, call, program)
    return after.opname == "POP_TOP"


def _start(step: dis.Instruction) -> tuple[int | None, int | None] | None:
    return (step.positions.lineno, step.positions.col_offset) if step.positions else None


def _never_read(name: str, call: dis.Instruction, program: list[dis.Instruction]) -> bool:
    """`for t in tensors: t = t.to(device)`: only the call itself ever reads the variable."""
    span = call.positions
    if name.startswith("_") or not span or span.lineno is None or span.end_lineno is None:
        return False
    reads = [
        step.positions.lineno if step.positions else None
        for step in program
        if "LOAD_FAST" in step.opname
        and name in (step.argval if isinstance(step.argval, tuple) else [step.argval])
    ]
    looks_at_locals = any(step.argval in ("locals", "vars", "eval") for step in program)
    return (
        len(reads) == 1
        and span.lineno <= (reads[0] or 0) <= span.end_lineno
        and not looks_at_locals
    )
