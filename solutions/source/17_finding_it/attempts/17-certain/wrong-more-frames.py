# fails: relies_on_no_luck
import numpy as np


def test_recorder(Recorder):
    saved = []

    def save(buffer):
        saved.append(int(buffer[0, 0]))

    recorder = Recorder(save)
    for number in range(200):
        recorder.add(np.full((6, 8), number, np.uint8))
    recorder.close()
    assert saved == list(range(200))
