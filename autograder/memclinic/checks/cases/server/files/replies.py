"""Results on their way back to the host."""

from dataclasses import dataclass

import numpy as np
import torch
from cameras import Frame

PREVIEW_STEP = 4


@dataclass(frozen=True)
class Pending:
    host: torch.Tensor
    arrived: torch.cuda.Event

    def ready(self) -> bool:
        return self.arrived.query()

    def get(self) -> np.ndarray:
        self.arrived.synchronize()
        return self.host.numpy()


def send_back(result: torch.Tensor) -> Pending:
    host = result.to("cpu", non_blocking=True)
    return Pending(host, torch.cuda.current_stream().record_event())


def send_bulk(result: torch.Tensor, stream: torch.cuda.Stream) -> Pending:
    """For large results, which would hold up the next request if they used the current stream."""
    host, arrived = torch.empty(result.shape, pin_memory=True), torch.cuda.Event()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        host.copy_(result, non_blocking=True)
    result.record_stream(stream)
    arrived.record(stream)
    return Pending(host, arrived)


def send_preview(surface: torch.Tensor, frame: Frame, stream: torch.cuda.Stream) -> Pending:
    luma = surface.view(-1, frame.pitch)[: frame.height, : frame.width]
    stream.wait_stream(torch.cuda.current_stream())
    luma.record_stream(stream)
    with torch.cuda.stream(stream):
        return send_back(luma[::PREVIEW_STEP, ::PREVIEW_STEP].contiguous())
