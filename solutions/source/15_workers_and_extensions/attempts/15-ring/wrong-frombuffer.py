# fails: closes_the_mapping
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import torch


def attach(name, shape, offset):
    handle = SharedMemory(name=name)
    array = np.frombuffer(handle.buf, np.uint8, np.prod(shape), offset).reshape(shape)
    return torch.from_numpy(array)
