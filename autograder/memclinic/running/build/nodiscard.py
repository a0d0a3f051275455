"""Has the compiler find conversions whose result is thrown away, such as `tensor.to(device);`.

Only the compiler can tell those from `module.to(device);`, and it sees branches that this machine
never takes. An attribute cannot be added to a method afterwards, so a marked copy of the header
that declares Tensor is put ahead of the original.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

HEADER = "ATen/core/TensorBody.h"
DECLARATION = re.compile(
    r"\s+(?:inline )?(?:at::)?Tensor (to|cpu|cuda|toType|type_as|contiguous|pin_memory)\("
)
MARK = "leaves its tensor as it was"
RULES = (DECLARATION.pattern, MARK)  # a cached copy is good only while these stay the same
# g++ and clang write file:line:column:, and nvcc file(line):.
WARNING = re.compile(rf"^(?>(.+?)(?::(\d+):\d+|\((\d+)\)): warning).*\.(\w+)\(\) {MARK}", re.M)


@dataclass(frozen=True)
class Discard:
    file: Path
    line: int
    method: str


def marked(original: Path) -> str:
    """The header's text. Errors and stacks still name the original, with its own line numbers."""
    lines = [
        "#pragma GCC system_header",
        f"#line 1 {json.dumps(str(original), ensure_ascii=False)}",
    ]
    for number, line in enumerate(original.read_text(encoding="utf-8").split("\n"), 1):
        if found := DECLARATION.match(line):
            lines += [f'[[nodiscard(".{found[1]}() {MARK}")]]', f"#line {number}"]
        lines.append(line)
    return "\n".join(lines)


def discards(log: str) -> list[Discard]:
    return [Discard(Path(m[1]), int(m[2] or m[3]), m[4]) for m in WARNING.finditer(log)]
