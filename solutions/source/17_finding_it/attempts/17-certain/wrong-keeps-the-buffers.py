# fails: passes_on_the_fixed_recorder
import numpy as np


def test_recorder(Recorder):
    saved = []

    def save(buffer):
        saved.append(buffer)

    recorder = Recorder(save)
    for number in range(20):
        recorder.add(np.full((6, 8), number, np.uint8))
    recorder.close()
    assert [buffer[0, 0] for buffer in saved] == list(range(20))
