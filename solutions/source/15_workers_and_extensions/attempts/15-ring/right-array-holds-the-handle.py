from multiprocessing.shared_memory import SharedMemory

import numpy as np
import torch


class Held(np.ndarray):
    pass


def attach(name, shape, offset):
    handle = SharedMemory(name=name)
    array = Held(shape, np.uint8, buffer=handle.buf, offset=offset)
    array.handle = handle
    return torch.from_numpy(array)
