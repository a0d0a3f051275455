"""What the tools cost. Needs torchvision: `pip install -e '.[networks]'`."""

import contextlib
from collections.abc import Callable
from functools import partial

import torch
import torchvision
from measure import finish, report, seconds
from memclinic import draw, overlap, watch

Pair = tuple[torch.Tensor, torch.Tensor]
PAIRS: dict[str, Callable[[torch.Tensor], Pair]] = {
    "channels": lambda x: (x[..., 0], x[..., 1]),
    "halves": lambda x: (x[:, : x.shape[1] // 2], x[:, x.shape[1] // 2 :]),
    "checkerboard": lambda x: (x[::2, ::2], x[1::2, 1::2]),
    "shifted": lambda x: (x[:, 1:], x[:, :-1]),
    "permuted, strided": lambda x: (x[::2, :-1:3].permute(2, 1, 0), x[1::2, 1:]),
}


def grows(
    name: str, work: Callable[[torch.Tensor, torch.Tensor], object], repeats: int, most: float
) -> None:
    frames = [
        torch.empty(height, width, 3, dtype=torch.uint8)
        for height, width in ((18, 32), (2160, 3840))
    ]
    times = [
        [seconds(partial(work, *pair(frame)), repeats) for frame in frames]
        for pair in PAIRS.values()
    ]
    small, large = max(times, key=lambda both: both[1] / both[0])
    figures = f"{1000 * large:.3g} ms at 4K, {large / small:.2f} times its cost at 32 × 18 (worst of {len(PAIRS)} pairs)"
    report(name, figures, large / small <= most)


def training(batch: int) -> None:
    model = torchvision.models.resnet18()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images, labels = torch.rand(batch, 3, 224, 224), torch.randint(1000, (batch,))

    def step(context: Callable[[], contextlib.AbstractContextManager[None]]) -> None:
        with context():
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()

    step(watch)
    pairs = [
        (seconds(lambda: step(watch), 1), seconds(lambda: step(contextlib.nullcontext), 1))
        for _ in range(9)
    ]
    watched, plain = (sorted(times)[4] for times in zip(*pairs, strict=True))
    figures = f"{watched:.3g} s against {plain:.3g} s, {watched / plain:.2f} times the plain step (at most 1.5)"
    report(f"watch(), ResNet-18 on the CPU, batch {batch}", figures, watched / plain <= 1.5)


if __name__ == "__main__":
    grows("overlap()", overlap, 501, 2)
    grows("element view, rendered", lambda a, b: draw("elements", a=a, b=b).png, 3, 2)
    training(1)
    training(8)
    finish()
