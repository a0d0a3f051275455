"""Moves frames to the GPU through a ring of pinned buffers."""

import numpy as np
import torch

SLOTS = 3  # pinned memory is scarce on the site's machines


class StagingRing:
    def __init__(self, stream: torch.cuda.Stream) -> None:
        self.stream = stream
        self.buffers = [torch.empty(0, dtype=torch.uint8) for _ in range(SLOTS)]
        self.sent = [torch.cuda.Event() for _ in range(SLOTS)]
        self.count = 0

    def upload_bytes(self, data: np.ndarray, reader: torch.cuda.Stream) -> torch.Tensor:
        """The bytes on the GPU, ready for whatever is queued on `reader` from now on."""
        slot = self.count % SLOTS
        self.count += 1
        self.sent[slot].synchronize()
        if len(self.buffers[slot]) < data.size:
            self.buffers[slot] = torch.empty(data.size, dtype=torch.uint8, pin_memory=True)
        staged = self.buffers[slot][: data.size]
        staged.numpy()[:] = data
        with torch.cuda.stream(self.stream):
            surface = staged.to("cuda", non_blocking=True)
            self.sent[slot].record()
        reader.wait_event(self.sent[slot])
        surface.record_stream(reader)
        return surface
