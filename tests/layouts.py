"""Random strided views of one block, and their bytes by brute force."""

import itertools

import numpy as np
import torch
from hypothesis import settings
from hypothesis import strategies as st

QUICK = settings(max_examples=400, derandomize=True, database=None, deadline=None)
BLOCK = np.zeros(4096, np.uint8)


def byte_list(address, shape, strides, itemsize):
    starts = (
        address + int(np.dot(index, strides)) for index in itertools.product(*map(range, shape))
    )
    return [start + byte for start in starts for byte in range(itemsize)]


@st.composite
def views(draw):
    """An array or a tensor, each with a storage of its own, and every byte that it covers."""
    dtype = np.dtype(draw(st.sampled_from(["uint8", "int16", "float32", "float64"])))
    shape = draw(st.lists(st.integers(0, 4), max_size=3))
    as_tensor = draw(st.booleans())
    unit = dtype.itemsize if as_tensor else 1
    strides = [unit * draw(st.integers(0 if as_tensor else -12, 12)) for _ in shape]
    offset = 1024 + unit * draw(st.integers(0, 24 // unit))
    view = np.ndarray(shape, dtype, BLOCK, offset, strides)
    if as_tensor:
        view = torch.from_numpy(BLOCK[offset:].view(dtype)).as_strided(
            shape, [stride // unit for stride in strides]
        )
    return view, byte_list(offset, shape, strides, dtype.itemsize)
