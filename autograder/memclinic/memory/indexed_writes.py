"""Operations whose indices, not whose strides, decide which elements they write."""

from dataclasses import dataclass
from typing import Any

import torch

FAMILIES = {
    "index_put": "subscript", "_index_put_impl": "subscript", "_unsafe_index_put": "subscript",
    "index_copy": "select", "index_add": "select", "index_reduce": "select", "index_fill": "select",
    "scatter": "gather", "scatter_add": "gather", "scatter_reduce": "gather",
    "put": "take", "masked_scatter": "mask",
}  # fmt: skip


@dataclass(frozen=True)
class IndexedWrite:
    """`arguments` are the operation's, by their names in its schema."""

    root: str
    arguments: dict[str, Any]

    @property
    def accumulates(self) -> bool:
        combines = self.root.endswith(("_add", "_reduce")) or "reduce" in self.arguments
        return combines or bool(self.arguments.get("accumulate"))

    def pick(self, labels: torch.Tensor) -> torch.Tensor:
        """From a tensor shaped like the destination, the entry that each write lands on."""
        given, family = self.arguments, FAMILIES[self.root]
        if family == "subscript":
            return torch.ops.aten.index(
                labels, [i if i is None else i.cpu() for i in given["indices"]]
            )
        if family == "mask":
            return labels.masked_select(given["mask"].cpu())
        index = given["index"].cpu().long()
        if family == "take":
            return labels.take(index)
        if family == "gather":
            return labels.gather(given["dim"], index)
        return labels.index_select(given["dim"], index % max(labels.size(given["dim"]), 1))

    def offsets(self, strides: tuple[int, ...]) -> torch.Tensor:
        """Where each write lands, given the destination's strides. Costs no more than the writes."""
        shape = self.arguments["self"].shape
        total = self.pick(torch.zeros((), dtype=torch.long).expand(shape))
        for axis, (size, stride) in enumerate(zip(shape, strides, strict=True)):
            steps = (torch.arange(size) * stride).view(size, *[1] * (len(shape) - axis - 1))
            total += self.pick(steps.expand(shape))
        return total

    @property
    def source(self) -> torch.Tensor | None:
        """The values to write; None if there is just one, which may be repeated harmlessly."""
        found = next(
            (
                self.arguments[name]
                for name in ("values", "source", "src")
                if name in self.arguments
            ),
            None,
        )
        return found if found is not None and found.numel() > 1 else None

    def values(self, shape: torch.Size) -> torch.Tensor:
        """The source, laid out as the result of `pick`."""
        assert self.source is not None
        source, family = self.source.detach().cpu(), FAMILIES[self.root]
        if family == "gather":
            return source[tuple(slice(size) for size in shape)]
        if family == "subscript":
            return source.reshape(source.shape[max(source.dim() - len(shape), 0) :]).expand(shape)
        return source.flatten()[: shape.numel()].reshape(shape)


def indexed_write(name: str, arguments: dict[str, Any]) -> IndexedWrite | None:
    root = name.removesuffix("_")
    return IndexedWrite(root, arguments) if root in FAMILIES else None
