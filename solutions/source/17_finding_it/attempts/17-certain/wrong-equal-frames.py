# fails: fails_on_every_buggy_recorder
import threading

import numpy as np


def test_recorder(Recorder):
    saved = []
    all_added = threading.Event()

    def save(buffer):
        all_added.wait()
        saved.append(int(buffer[0, 0]))

    recorder = Recorder(save)
    for _ in range(20):
        recorder.add(np.full((6, 8), 7, np.uint8))
    all_added.set()
    recorder.close()
    assert saved == [7] * 20
