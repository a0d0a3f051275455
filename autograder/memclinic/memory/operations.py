"""What a PyTorch operation promises about its arguments, read from its schema and tags."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

# These work element by element, but PyTorch does not tag them so in every supported version.
ELEMENTWISE = {
    "copy", "fill", "masked_fill", "floor_divide", "heaviside", "gcd", "lcm", "bernoulli", "normal",
    "_add_relu", "__iand__", "__ior__", "__ixor__", "__ilshift__", "__irshift__", "complex", "polar",
}  # fmt: skip
# These take in a whole row or matrix before writing it, so `out` may be the input itself.
BUFFERED = (
    "sort",
    "_softmax",
    "_log_softmax",
    "softmax",
    "log_softmax",
    "linalg_",
    "_linalg_",
    "cholesky",
)
ONE_VALUE = ("fill", "zero", "zeros", "ones", "full")


@dataclass(frozen=True)
class Operation:
    name: str
    arguments: tuple[str, ...]
    written: frozenset[str]
    elementwise: bool  # result i depends only on element i of each input
    reuses_first: bool  # the result may lie exactly over the first input
    one_value: bool  # every element gets the same value, so repeats do no harm
    composite: bool  # it is only a recipe of other operations


@cache
def study(function: Any) -> Operation:
    schema = function._schema
    namespace, _, name = schema.name.partition("::")
    root = name.removeprefix("_foreach_")
    root = root if root.endswith("__") else root.removesuffix("_")
    written = {a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write}
    # These change sizes and strides but no element; collectives have aliasing rules of their own.
    if torch.Tag.inplace_view in function.tags or name == "record_stream" or "c10d" in namespace:
        written = set()
    foreign = namespace != "aten"  # nothing is known of it, so it gets the benefit of the doubt
    return Operation(
        name=name,
        arguments=tuple(argument.name for argument in schema.arguments),
        written=frozenset(written),
        elementwise=foreign
        or root in ELEMENTWISE
        or root.endswith("_backward")
        or _tagged_pointwise(root),
        reuses_first=hasattr(torch.ops.aten, f"{root}_") or root.startswith(BUFFERED),
        one_value=root in ONE_VALUE,
        composite=not foreign
        and function.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd),
    )


def _tagged_pointwise(root: str) -> bool:
    packets = filter(None, (getattr(torch.ops.aten, name, None) for name in (root, f"{root}_")))
    return any(
        torch.Tag.pointwise in getattr(packet, overload).tags
        for packet in packets
        for overload in packet.overloads()
    )
