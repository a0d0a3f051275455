import gc
import os
import sys
from contextlib import suppress
from functools import partial
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from memclinic.running.child import guard, probe


def epochs(
    answer: ModuleType, sizes: np.ndarray, counts: np.ndarray, **samples: np.ndarray
) -> None:
    def load(loaded: list[int], index: int) -> tuple[np.ndarray, torch.Tensor]:
        loaded.append(index)
        return samples[f"image_{index}"].copy(), torch.tensor(samples[f"boxes_{index}"])

    for number, (height, width) in enumerate(sizes.tolist()):
        count, loaded = counts[number].item(), list[int]()
        probe.step(f"making Detections with the size ({height}, {width})")
        dataset, blocks = answer.Detections(partial(load, loaded), count, (height, width)), []
        probe.value(f"length {number}", len(dataset))
        for epoch in (1, 2, 3):
            for index in range(count):
                probe.step(f"asking for sample {index} in epoch {epoch}")
                before = probe.allocations(height * width)
                image, boxes = dataset[index]
                blocks += [probe.allocations(height * width) - before] if epoch == 2 else []
                probe.record(f"image {index}, epoch {epoch}, dataset {number + 1}", image)
                probe.record(f"boxes {index}, epoch {epoch}, dataset {number + 1}", boxes)
                if epoch == 2:
                    image[...] = boxes[...] = -1
        probe.value(f"blocks {number}", blocks)
        probe.value(f"loaded {number}", loaded)


def schedule(
    answer: ModuleType, images: np.ndarray, losses: np.ndarray, contrasts: np.ndarray
) -> None:
    loaded_by = torch.zeros(len(images), dtype=torch.int64).share_memory_()

    def load(index: int) -> torch.Tensor:
        loaded_by[index] = os.getpid()
        return torch.from_numpy(images[index])  # as a cache would: the same memory each time

    probe.step("making Samples and its loader")
    samples = answer.Samples(load, len(images))
    loader = answer.make_loader(samples, 4)
    probe.step("making a second Samples and its loader, which stay unused")
    idle = answer.Samples(lambda index: torch.zeros(2), 3)
    probe.value("idle batches", len(answer.make_loader(idle, 1)))
    usage, processes = [_usage(samples)], []
    for epoch in range(len(losses) + 1):
        if epoch:
            probe.step(f"calling set_contrast and reweight after epoch {epoch}")
            samples.set_contrast(contrasts[epoch - 1].item())
            samples.reweight(given := torch.tensor(losses[epoch - 1]))
            probe.record(f"losses {epoch}", given)
        probe.step(f"reading epoch {epoch + 1} from the loader")
        batches = list(loader)
        probe.record(f"images of epoch {epoch + 1}", torch.cat([batch[0] for batch in batches]))
        probe.record(f"weights of epoch {epoch + 1}", torch.cat([batch[1] for batch in batches]))
        usage.append(_usage(samples))
        processes.append(sorted(set(loaded_by.tolist()) - {os.getpid()}))
    probe.value("usage", usage)
    probe.value("workers", processes)
    probe.step("loading one sample of the second Samples directly")
    probe.record("idle image", idle[1][0])
    probe.value("idle usage", _usage(idle))


def _usage(samples: Any) -> list[int]:
    probe.step("calling usage.unused and usage.total")
    return [samples.usage.unused(), samples.usage.total()]


def exposure(answer: ModuleType, darks: np.ndarray, frames: np.ndarray) -> None:
    rows, cols = frames.shape[1:]
    probe.step("making an Exposure")
    sky = answer.Exposure(rows, cols)
    probe.step("calling set_dark with a float64 array")
    sky.set_dark(wide := darks[0].astype(np.float64))
    probe.step("calling add with a byte frame")
    sky.add(frames[0])
    probe.step("calling set_dark with a float32 array, and then overwriting that array")
    sky.set_dark(dark := darks[1].astype(np.float32))
    dark[...] = wide[...] = 0
    probe.step("calling total")
    early = sky.total()
    probe.step("calling add with a float32 frame whose columns are contiguous")
    sky.add(np.asfortranarray(frames[1], np.float32))
    probe.step("reading the totals")
    probe.record("total", sky.total())
    probe.record("earlier view", early)

    padded = np.pad(frames[2].astype(np.float32), 2)
    for name, frame in (
        ("whole frame", frames[2].astype(np.float32)),
        ("crop", padded[2:-2, 2:-2]),
        ("float64 frame", frames[2].astype(np.float64)),
    ):
        probe.step(f"calling correct with a {name}")
        refused = True
        with suppress(TypeError):
            sky.correct(frame)
            refused = False
        probe.value(f"{name} refused", refused)
        probe.record(name, frame)

    part, views = early[3:], []
    del early
    for name, frame in (("same size", frames[2]), ("other size", frames[2, 1:].T)):
        probe.step(f"calling restart({frame.shape[0]}, {frame.shape[1]}), add and total")
        sky.restart(*frame.shape)
        sky.add(frame)
        views.append(sky.total())
        probe.record(f"total of the {name}", views[-1])
    sums = [view.ctypes.data for view in (part, *views)]
    probe.step("dropping the only view of the second sum")
    del views[0]
    probe.value("second sum alive", guard.readable(sums[1]))
    probe.step("dropping the Exposure")
    del sky
    probe.step("reading a view of the first sum, which was taken before restart")
    probe.record("view of the first sum", part)
    probe.step("reading a view of the last sum")
    probe.record("view of the last sum", views[0])
    probe.step("dropping the last views")
    del part, views
    probe.value("sums alive", sum(map(guard.readable, sums)))


def ring(answer: ModuleType, contents: np.ndarray, layouts: np.ndarray) -> None:
    gc.disable()  # when a collection happens must not decide a verdict
    errors: list[str] = []
    sys.unraisablehook = lambda found: errors.append(repr(found.exc_value))
    cameras = [SharedMemory(create=True, size=contents.shape[1]) for _ in range(2)]
    try:
        _attach_to(answer, cameras, contents, layouts.tolist())
        probe.value("names left", all(Path("/dev/shm", each.name).exists() for each in cameras))
        probe.value("errors", errors)
    finally:
        for camera in cameras:
            with suppress(FileNotFoundError):
                camera.unlink()


def _attach_to(
    answer: ModuleType, cameras: list[Any], contents: np.ndarray, layouts: list[list[int]]
) -> None:
    names = [camera.name for camera in cameras]
    before, views = _open(names), []
    for number, (camera, offset, *shape) in enumerate(layouts, 1):
        probe.step(f"making call {number} of attach")
        tensor = answer.attach(names[camera], tuple(shape), offset)
        probe.locate(f"tensor {number}", tensor)
        if not isinstance(tensor, torch.Tensor):
            return
        views.append(tensor.detach()[1:])
        del tensor
    for camera, content in zip(cameras, contents, strict=True):
        camera.buf[: content.size] = content.tobytes()
    for number, (camera, *_) in enumerate(layouts, 1):
        probe.step(f"reading a view of tensor {number}, and dropping it")
        # A closed mapping's addresses are soon used again, so reading them may not crash.
        is_valid = any(views[0].data_ptr() in span for span in _mappings(names[camera]))
        probe.value(f"mapped {number}", is_valid)
        if is_valid:
            probe.record(f"view {number}", views[0])
        del views[0]
    probe.value("still open", np.subtract(_open(names), before).tolist())


def _mappings(name: str) -> list[range]:
    lines = Path("/proc/self/maps").read_text().splitlines()
    spans = (line.split()[0].split("-") for line in lines if name in line)
    return [range(int(start, 16), int(end, 16)) for start, end in spans]


def _open(names: list[str]) -> tuple[int, int]:
    """How many mappings and file descriptors this process has of the named memory."""
    files = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    descriptors = sum(name in file for name in names for file in files)
    return sum(len(_mappings(name)) for name in names), descriptors
