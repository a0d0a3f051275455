# fails: is_aligned
import math


class Arena:
    def __init__(self, block, largest):
        self.buffers = {}
        offset = 0
        for name, (shape, dtype) in largest.items():
            size = math.prod(shape) * dtype.itemsize
            self.buffers[name] = block[offset : offset + size].view(dtype)
            offset += size

    def tensor(self, name, shape):
        buffer, count = self.buffers[name], math.prod(shape)
        if count > len(buffer):
            raise ValueError(f"{name} has room for {len(buffer)} elements, and {shape} has {count}")
        return buffer[:count].view(shape)
