# fails: refuses_what_has_no_room
import math


class Arena:
    def __init__(self, block, largest):
        self.buffers = {}
        offset = 0
        for name, (shape, dtype) in largest.items():
            size = math.prod(shape) * dtype.itemsize
            self.buffers[name] = block[offset : offset + size].view(dtype)
            offset += (size + 255) // 256 * 256

    def tensor(self, name, shape):
        buffer, count = self.buffers[name], math.prod(shape)
        return buffer[:count].view(shape)
