"""The activation layer. Other services use it too, so it knows nothing of PyTorch."""

from pathlib import Path

import numpy as np

from memclinic import Kernel

SOURCE = Path(__file__).with_name("leaky.cu")
leaky = Kernel(SOURCE.read_text(), "leaky_packed", str(SOURCE))
THREADS, PER_THREAD = 256, 4


class LeakyPlugin:
    def __init__(self, slope: float) -> None:
        self.slope = float(slope)

    def enqueue(self, source: int, target: int, count: int, stream: int) -> None:
        blocks = -(-count // (THREADS * PER_THREAD))
        leaky.launch(blocks, THREADS, source, target, count, self.slope, stream=stream)

    def serialize(self) -> bytes:
        return np.array([self.slope], np.float32).tobytes()

    @classmethod
    def deserialize(cls, state: bytes) -> "LeakyPlugin":
        return cls(np.frombuffer(state, np.float32)[0])
