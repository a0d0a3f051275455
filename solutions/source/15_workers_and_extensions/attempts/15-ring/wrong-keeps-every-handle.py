# fails: closes_the_mapping
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import torch

HANDLES = []


def attach(name, shape, offset):
    handle = SharedMemory(name=name)
    array = np.ndarray(shape, np.uint8, buffer=handle.buf, offset=offset)
    HANDLES.append(handle)
    return torch.from_numpy(array)
