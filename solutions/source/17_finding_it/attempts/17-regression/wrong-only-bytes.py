# fails: fails_on_every_buggy_version
import weakref

import numpy as np
import torch


def expected(frame):
    return torch.tensor(frame[..., ::-1].transpose(2, 0, 1) / 255, dtype=torch.float32)


def test_to_input(to_input):
    rng = np.random.default_rng(0)
    for dtype in (np.uint8,):
        image = rng.integers(0, 256, (9, 14, 3)).astype(dtype)
        for frame in (image, image[2:7, 3:11], image[:, ::-1]):
            before, wanted = frame.copy(), expected(frame)
            first = to_input(frame)
            assert np.array_equal(frame, before), "the frame was changed"

            frame[...] = 255 - frame  # the camera's next picture, in the same array
            wanted_next = expected(frame)
            torch.testing.assert_close(to_input(frame), wanted_next)
            torch.testing.assert_close(first, wanted)

    frame = np.zeros((9, 14, 3), np.uint8)
    watcher = weakref.ref(frame)
    to_input(frame)
    del frame
    assert watcher() is None, "the frame is still alive"
