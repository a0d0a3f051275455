import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import Any

import numpy as np
import torch

from memclinic.running.child import probe

DELAY_SECONDS, PATIENCE_SECONDS = 0.15, 2


class SlowDisk:
    """Saves each frame as late as two buffers allow: a moment after the call that needs its buffer begins."""

    def __init__(self, count: int) -> None:
        self.begun = [threading.Event() for _ in range(count + 2)]
        self.returned = [threading.Event() for _ in range(count + 2)]
        self.calls, self.delay = 0, DELAY_SECONDS
        self.needless_wait: dict[str, int] | None = None
        self.saved: list[np.ndarray] = []
        self.buffers: list[np.ndarray] = []
        self.threads: set[int] = set()

    def save(self, buffer: np.ndarray) -> None:
        frame = len(self.saved)
        if not self.needless_wait and frame + 2 < len(self.begun):
            if self.begun[frame + 2].wait(PATIENCE_SECONDS):
                self.returned[frame + 2].wait(self.delay)
            else:
                self.needless_wait = {"call": self.calls, "frame": frame + 1}
        self.saved.append(np.array(buffer))
        self.buffers.append(np.asarray(buffer))
        self.threads.add(threading.get_ident())

    def feed(self, write: Callable[[np.ndarray], object], frames: np.ndarray) -> None:
        frame = np.empty_like(frames[0])
        try:
            for index, frame[...] in enumerate(frames):
                self.calls += 1
                self.begun[index].set()
                start = time.monotonic()
                write(frame)
                if index == 0:  # so that no sleep in `write` can stand in for a wait
                    self.delay += 2 * (time.monotonic() - start)
                self.returned[index].set()
        finally:
            for event in self.begun + self.returned:
                event.set()


def _record_saved(name: str, saved: list[np.ndarray]) -> None:
    probe.value(f"{name} shapes", [frame.shape for frame in saved])
    alike = len({frame.shape for frame in saved}) == 1 and saved[0].dtype != object
    probe.record(name, np.array(saved) if alike else None)


def recorder(answer: ModuleType, frames: np.ndarray, pairs: np.ndarray) -> None:
    probe.step("writing six frames while the worker is busy")
    disk = SlowDisk(len(frames))
    with ThreadPoolExecutor(1) as worker:
        thread = worker.submit(threading.get_ident).result()
        disk.feed(answer.Recorder(worker, disk.save, frames.shape[1:]).write, frames)
    _record_saved("saved", disk.saved)
    probe.value("buffers", len({buffer.ctypes.data for buffer in disk.buffers}))
    probe.value("on the worker", disk.threads <= {thread})
    probe.value("needless wait", disk.needless_wait)
    waiting_call = disk.needless_wait["call"] if disk.needless_wait else None
    probe.value("ran ahead", waiting_call not in (1, 2))
    probe.value("third ran ahead", waiting_call != 3)
    _two_recorders(answer, pairs)


def _two_recorders(answer: ModuleType, pairs: np.ndarray) -> None:
    probe.step("writing two frames each to two new recorders, while their worker is busy")
    left: list[np.ndarray] = []
    right: list[np.ndarray] = []
    written = threading.Event()
    with ThreadPoolExecutor(1) as worker:
        busy = worker.submit(written.wait, PATIENCE_SECONDS)
        recorders = [
            answer.Recorder(
                worker, lambda buffer, to=to: to.append(np.array(buffer)), pairs.shape[2:]
            )
            for to in (left, right)
        ]
        for pair in pairs:
            for kept, frame in zip(recorders, pair, strict=True):
                kept.write(frame)
        written.set()
    probe.value("two ran ahead", busy.result())
    _record_saved("saved by the first", left)
    _record_saved("saved by the second", right)


def _record_list(name: str, result: Any) -> None:
    probe.value(f"{name} type", type(result).__name__)
    try:
        probe.record(name, np.array([float(number) for number in result], np.float32))
    except (TypeError, ValueError):
        probe.record(name, None)


def scores(answer: ModuleType, scores: np.ndarray, halves: np.ndarray) -> None:
    from memclinic.cuda import streams
    from memclinic.cuda.traffic import Traffic

    probe.step("reading a few float16 scores on the default stream")
    few = answer.read_scores(torch.tensor(halves).cuda())
    with torch.cuda.stream(torch.cuda.Stream()):
        wanted, tensor = torch.tensor(scores).cuda(), torch.ones(len(scores), device="cuda")
        probe.step("reading an earlier frame's scores")
        seconds = streams.warm_up(lambda: answer.read_scores(tensor), 1)
        streams.stock_pinned(scores.nbytes)
        probe.step("reading scores that are still being computed")
        with streams.bystander() as other, Traffic(copy_delay=seconds):
            with streams.held(torch.cuda.current_stream(), seconds):
                tensor.copy_(wanted)
            result = answer.read_scores(tensor)
    _record_list("result", result)
    _record_list("float16 result", few)
    probe.value("waited for others", other.waited)


def preview(answer: ModuleType, frame: np.ndarray, small: np.ndarray) -> None:
    from memclinic.cuda import streams
    from memclinic.cuda.traffic import Traffic

    probe.step("calling preview on a small float64 frame, with both streams idle")
    tensor = torch.tensor(small).cuda()
    result = answer.preview(tensor, torch.cuda.Stream())
    torch.cuda.synchronize()
    probe.record("small result", result)
    probe.record("small frame", tensor)

    side = torch.cuda.Stream()
    with torch.cuda.stream(torch.cuda.Stream()):
        wanted = torch.tensor(frame).cuda()

        def call(source: torch.Tensor) -> tuple[Any, Any]:
            """The result for a copy that is dropped at once, and what later work on `side` sees of it."""
            result = answer.preview(source.clone(), side)
            with torch.cuda.stream(side):
                return result, streams.read_now(result)

        probe.step("warming up")
        other = torch.full_like(wanted, 1)
        streams.warm_up(lambda: call(other), 3)

        probe.step("calling preview with the current stream busy")
        main = torch.cuda.current_stream()
        with streams.held(main) as end, Traffic(slow_stream=main):
            result, read = call(wanted)
            probe.value("ran ahead", not end.query())
        torch.cuda.synchronize()
        probe.record("slow main", read)

        probe.step("calling preview twice with the side stream busy")
        with streams.held(side, linger=0) as end:
            read = call(wanted)[1]
            call(other)
            probe.value("ran ahead of the side", not end.query())
            # These take every block that has been freed too early.
            fillers = [torch.full_like(wanted, 4) for _ in range(32)]
            main.synchronize()
            probe.value("main ran ahead", not end.query())
        torch.cuda.synchronize()
        probe.record("slow side", read)
        probe.record("earlier result", result)
        fillers.clear()

        probe.step("calling preview again and again")
        probe.value("growth", streams.growth_per_call(lambda: call(other)))


def uploader(answer: ModuleType, frames: np.ndarray, many: np.ndarray) -> None:
    from memclinic.cuda import upload_trials

    def sender(shape: tuple[int, ...]) -> upload_trials.Send:
        kept, array = answer.Uploader(shape), np.empty(shape, np.uint8)

        def send(frame: np.ndarray) -> Any:
            array[...] = frame
            result = kept.upload(array)
            array[...] = 0
            return result

        return send

    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        probe.step("uploading five frames through one array")
        traffic = upload_trials.feed("uploaded", sender(frames.shape[1:]), frames)
    probe.value("pageable", traffic.pageable)

    probe.step("uploading through two uploaders in turn")
    senders = [sender(many.shape[1:]) for _ in range(2)]
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        upload_trials.feed_in_turn("uploaded in turn", senders, many)
