import math


class Arena:
    def __init__(self, block, largest):
        self.block, self.places = block, {}
        end = 0
        for name, (shape, dtype) in largest.items():
            start = end + -end % 256
            end = start + math.prod(shape) * dtype.itemsize
            self.places[name] = start, end, dtype

    def tensor(self, name, shape):
        start, end, dtype = self.places[name]
        stop = start + math.prod(shape) * dtype.itemsize
        if stop > end:
            raise ValueError(f"no room for {shape}")
        return self.block[start:stop].view(dtype).reshape(shape)
