"""The mean change between two frames, on the GPU. It should print 40."""

import time
from pathlib import Path

import torch
from memclinic import Kernel

change = Kernel(Path("change.cu").read_text(), "change", "change.cu")
uploads = torch.cuda.Stream()


def grab(brightness):
    frame = torch.full((100, 150), brightness, dtype=torch.uint8).pin_memory()
    with torch.cuda.stream(uploads):
        return frame.to("cuda", non_blocking=True)


def mean_change(previous, frame):
    a, b = previous.float(), frame.float()
    out = torch.empty_like(a)
    change.launch(a.numel() // 256 + 1, 256, a, b, out, a.numel())
    result = out.mean().to("cpu", non_blocking=True)
    time.sleep(0.1)
    return result.item()


previous, frame = grab(30), grab(70)
print("mean change:", mean_change(previous, frame))
