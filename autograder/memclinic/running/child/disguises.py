"""Finds a tensor or an array that was made to give false answers about itself."""

from typing import Any

import numpy as np
import torch

# All that `probe` asks of a tensor, of its storage and of an array.
ASKED = {
    *("__class__", "__getattribute__", "shape", "dtype", "device", "layout", "data_ptr", "stride"),
    *("numel", "element_size", "untyped_storage", "_is_view", "detach", "cpu", "clone", "numpy"),
    *("nbytes", "resizable", "ctypes", "strides", "itemsize", "base", "flags", "tobytes"),
}
LIBRARIES = ("builtins", "numpy", "torch")


def replaced_on(value: Any) -> str | None:
    """One of those names that the object, or a class that is no library's, has its own version of."""
    if not isinstance(value, torch.Tensor | np.ndarray):
        return None
    if not issubclass(type(value), torch.Tensor | np.ndarray):
        return "__class__"
    kinds = [k for k in type(value).__mro__ if k.__module__.partition(".")[0] not in LIBRARIES]
    owners = [value, *kinds]
    if isinstance(value, torch.Tensor) and torch._C._has_storage(value):
        owners.append(torch.Tensor.untyped_storage(value))
    names = {name for owner in owners for name in getattr(owner, "__dict__", ())}
    return min(names & ASKED, default=None)
