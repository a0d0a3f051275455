# fails: stays_mapped
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import torch


def attach(name, shape, offset):
    handle = SharedMemory(name=name)
    array = np.ndarray(shape, np.uint8, buffer=handle.buf, offset=offset)
    return torch.tensor(array)
