import threading

import numpy as np


def test_recorder(Recorder):
    saved, disk = [], threading.Lock()

    def save(buffer):
        with disk:
            saved.append(buffer.copy())

    frames = np.random.default_rng(0).random((9, 4, 4))
    recorder = Recorder(save)
    with disk:
        for frame in frames:
            recorder.add(frame)
    recorder.close()
    np.testing.assert_array_equal(saved, frames)
