# fails: gives_what_was_asked
import math


class Arena:
    def __init__(self, block, largest):
        self.buffers = {}
        offset = 0
        for name, (shape, dtype) in largest.items():
            size = math.prod(shape) * dtype.itemsize
            self.buffers[name] = block[offset : offset + size].view(dtype).view(shape)
            offset += size

    def tensor(self, name, shape):
        corner = tuple(slice(0, size) for size in shape)
        return self.buffers[name][corner].contiguous()
