"""What the server remembers from one frame of a camera to the next."""

from collections import deque

import numpy as np
import torch

HISTORY = 500
FULL_SCALE = 100


class CameraHistory:
    def __init__(self) -> None:
        self.previous: torch.Tensor | None = None
        self.samples: deque[torch.Tensor] = deque(maxlen=HISTORY)

    def motion(self, image: torch.Tensor) -> torch.Tensor:
        """The mean change in green since the last call. It is 0 if there is nothing to compare."""
        green = image[1]
        comparable = self.previous is not None and self.previous.shape == green.shape
        change = (green - (self.previous if comparable else green)).abs_().mean()
        self.previous = green.clone()
        return change * FULL_SCALE

    def sample(self, responses: torch.Tensor, x: int, y: int) -> None:
        self.samples.append(responses[:, y, x].clone())

    def trace(self) -> np.ndarray:
        if not self.samples:
            return np.empty((0, 0), np.float32)
        return (torch.stack(list(self.samples)) * FULL_SCALE).cpu().numpy()
