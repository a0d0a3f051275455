"""The network: a 1x1 convolution and the activation plugin."""

import struct
from pathlib import Path

import numpy as np
import torch
from plugin import LeakyPlugin

from memclinic import Kernel

SOURCE = Path(__file__).with_name("mix.cu")
mix = Kernel(SOURCE.read_text(), "mix", str(SOURCE))
HEADER = struct.Struct("<II")
MAGIC = 7301


class Model:
    def __init__(self, weights: np.ndarray, slope: float) -> None:
        self.weights = torch.tensor(weights, dtype=torch.float32).contiguous().cuda()
        self.activation = LeakyPlugin(slope)

    def respond(self, image: torch.Tensor) -> torch.Tensor:
        """Each class's response at each pixel, computed on the current stream."""
        stream = torch.cuda.current_stream().cuda_stream
        classes, (_, height, width) = len(self.weights), image.shape
        mixed = torch.empty(classes, height, width, device="cuda")
        responses = torch.empty_like(mixed)
        arguments = image, self.weights, mixed, classes, height * width
        mix.launch((height * width + 255) // 256, 256, *arguments, stream=stream)
        self.activation.enqueue(mixed.data_ptr(), responses.data_ptr(), mixed.numel(), stream)
        return responses

    def save(self, path: str) -> None:
        header, weights = HEADER.pack(MAGIC, len(self.weights)), self.weights.cpu().numpy()
        Path(path).write_bytes(header + weights.tobytes() + self.activation.serialize())

    @classmethod
    def load(cls, path: str) -> "Model":
        content = Path(path).read_bytes()
        magic, classes = HEADER.unpack_from(content)
        if magic != MAGIC:
            raise ValueError(f"{path} is not a model file")
        weights = np.frombuffer(content, np.float32, 4 * classes, HEADER.size).reshape(-1, 4)
        state = content[HEADER.size + weights.nbytes :]
        return cls(weights, LeakyPlugin.deserialize(state).slope)
