import sys

import numpy as np
import torch


def noise(dtype=np.uint8):
    return np.random.randint(1, 256, (6, 7, 3)).astype(dtype)


def test_to_input(to_input):
    def converts(frame):
        wanted = torch.tensor(frame.copy()).flip(2).permute(2, 0, 1) / 255
        result = to_input(frame)
        assert torch.allclose(result, wanted)
        return result, wanted

    converts(noise()[1:5, 2:6])
    converts(noise()[::-1])
    frame = noise(np.float32)
    users = sys.getrefcount(frame)
    first, wanted = converts(frame)
    assert frame.min() >= 1 and frame.max() > 1
    assert sys.getrefcount(frame) == users
    frame[:] = noise()
    converts(frame)
    assert torch.allclose(first, wanted)
