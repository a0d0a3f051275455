"""Uses the server as its README describes, while one of its streams is kept busy."""

import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cameras import Frame
from model import Model
from plugin import LeakyPlugin
from server import Server, Streams

from memclinic.cuda import kernels, streams, trials
from memclinic.cuda.traffic import Traffic
from memclinic.running.child import probe

Array = np.ndarray
WARM_UPS = 6  # enough to go round the largest ring of staging buffers
MARGIN = 8


@cache
def _streams() -> Any:
    """One set for the process. Streams share a few hardware queues, so fewer get in each other's way."""
    return Streams()


def _settle() -> None:
    for name in ("upload", "main", "urgent", "download", "preview"):
        getattr(_streams(), name).synchronize()


def _poison_free_memory() -> None:
    """So that a stale pointer, or an element that nobody wrote, reads NaN every time."""
    for segment in torch.cuda.memory_snapshot():
        for block in segment["blocks"]:
            if block["state"] == "inactive":
                place = block["address"], trials.POISON, block["size"]
                kernels.call(kernels.driver.cuMemsetD8Async, *place, 0)
    torch.cuda.default_stream().synchronize()


def _new_array_bytes() -> int:
    """The size of the NumPy arrays that were made since tracing began, and are still alive."""
    traces = tracemalloc.take_snapshot().traces if tracemalloc.is_tracing() else []
    return sum(trace.size for trace in traces if trace.domain == np.lib.tracemalloc_domain)


class Copies(Traffic):
    """Also counts the bytes that are copied within the host or within the GPU."""

    def __init__(self) -> None:
        super().__init__()
        self.copied = self.array_bytes = 0
        self.staging: set[int] = set()

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = super().__torch_dispatch__(function, types, args, kwargs)
        name = function._schema.name.partition("::")[2]
        if name in ("clone", "_to_copy", "copy_"):
            source = args[1] if name == "copy_" else args[0]
            if not isinstance(source, torch.Tensor):
                return result
            if source.device == result.device and not result.is_pinned():
                self.copied += result.nbytes
            elif result.is_cuda:
                self.staging.add(source.untyped_storage().data_ptr())
                self.array_bytes = max(self.array_bytes, _new_array_bytes())
        return result


class Client:
    """Sends requests to a new server, and notes what each of them cost."""

    def __init__(self, model: Any, frames: Array, layout: Array) -> None:
        self.server, self.streams = Server(model, _streams()), _streams()
        self.frames, self.layout = frames, layout.tolist()
        self.costs: list[dict[str, Any]] = []
        self.staging: set[int] = set()
        self.waited = self.waited_for_others = False

    def warm_up(self, camera: str = "spare", **options: Any) -> float:
        """Loading a kernel or pinning memory waits for the device, so let requests like these do it now.

        Their frames are blank, so no result is of use later. Returns a delay that outlasts a request.
        """
        probe.step("sending the first requests to a new server")
        blank = Frame(np.zeros_like(self.frames[0]), *self.layout)
        with Copies():
            seconds = streams.warm_up(
                lambda: self.server.submit(camera, blank, **options), WARM_UPS
            )
        _poison_free_memory()
        return seconds

    def submit(self, camera: str, number: int, **options: Any) -> Any:
        data = self.frames[number].copy()
        with Copies() as traffic:
            tracemalloc.start()
            reply = self.server.submit(camera, Frame(data, *self.layout), **options)
            tracemalloc.stop()
        self.staging |= traffic.staging
        self.costs.append(
            {
                "launches": traffic.launches,
                "host pointers": len(traffic.host_pointers),
                "pageable": traffic.pageable,
                "copied": traffic.copied,
                "host bytes": traffic.array_bytes,
                "frame changed": not np.array_equal(data, self.frames[number]),
            }
        )
        data[...] = 0
        return reply

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Notes a wait for the whole device. Each such wait takes seconds, so one is enough."""
        patience = 0 if self.waited_for_others else 2 * streams.PATIENCE_SECONDS
        with streams.bystander(patience) as other:
            yield
        self.waited_for_others |= other.waited

    @contextmanager
    def busy(self, stream: Any, linger: float = 0) -> Iterator[None]:
        """Nothing in the block may wait for `stream`."""
        if self.waited:
            yield
            return
        with streams.held(stream, linger) as end:
            yield
            self.waited = end.query()

    def ask(self, name: str, camera: str, number: int, **options: Any) -> None:
        """One request, whose results are read once all its work is done. So no race can spoil them."""
        probe.step(f"sending the request `{name}`")
        _poison_free_memory()
        with self.watched():
            with self.busy(self.streams.urgent if options.get("urgent") else self.streams.main):
                reply = self.submit(camera, number, **options)
            _settle()
            for part, pending in reply.items():
                probe.record(f"{name} {part}", pending.get())

    def finish(self, again: Callable[[], object]) -> None:
        """Ends with a plain request, and then sees whether memory grows as `again` is repeated."""
        self.ask("plain", "plain", 0)
        probe.value("plain cost", self.costs[-1])
        probe.step("repeating a request")
        allocated = []
        for _ in range(2):
            for _ in range(WARM_UPS):
                again()
            _settle()
            allocated.append(torch.cuda.memory_allocated())
        probe.value("growth", (allocated[1] - allocated[0]) // WARM_UPS)
        probe.value("costs", self.costs)
        probe.value("waited", self.waited)
        probe.value("waited for others", self.waited_for_others)


def _client(weights: Array, slope: float, frames: Array, layout: Array) -> Client:
    return Client(Model(weights, float(slope)), frames, layout)


def everyday(region: Array, point: Array, **common: Any) -> None:
    client = _client(**common)
    client.server.profiles["ceiling"].turns = 2
    client.warm_up("ceiling", heatmap=True, preview=True, watch=(0, 0))
    client.warm_up(heatmap=True, region=tuple(region.tolist()))
    client.ask("whole", "door", 1, heatmap=True, preview=True, watch=tuple(point.tolist()))
    client.ask("part", "door", 2, heatmap=True, region=tuple(region.tolist()))
    client.ask("upside down", "ceiling", 2, heatmap=True)
    probe.record("trace", client.server.trace("door"))
    client.finish(lambda: client.submit("door", 0, heatmap=True, preview=True))


def padded_rows(others: Array, other_layout: Array, **common: Any) -> None:
    client = _client(**common)
    client.warm_up()
    client.ask("first camera", "dock", 1)
    usual = client.frames, client.layout
    client.frames, client.layout = others, other_layout.tolist()
    client.warm_up()
    client.ask("second camera", "yard", 0)
    client.frames, client.layout = usual
    client.finish(lambda: client.submit("door", 1))


def sideways(**common: Any) -> None:
    client = _client(**common)
    for turns in (1, 3):
        client.server.profiles[f"corridor {turns}"].turns = turns
        client.warm_up(f"corridor {turns}", heatmap=True)
        client.ask(f"turns={turns}", f"corridor {turns}", 1, heatmap=True)
    client.finish(lambda: client.submit("corridor 1", 1))


def odd_regions(regions: Array, values: Array, **common: Any) -> None:
    client = _client(**common)
    for n, region in enumerate(regions.tolist()):
        client.warm_up(heatmap=True, region=tuple(region))
        client.ask(f"region {n}", "door", 1, heatmap=True, region=tuple(region))
    probe.step("calling the activation plugin as another service does")
    for skew in (0, 1):
        source = torch.tensor(values).cuda()
        target = torch.full_like(source, 7)
        start, count = MARGIN + skew, len(values) - 2 * MARGIN - skew
        addresses = source[start:].data_ptr(), target[start:].data_ptr()
        LeakyPlugin(float(common["slope"])).enqueue(*addresses, count, 0)
        probe.record(f"buffer {skew}", target)
    client.finish(lambda: client.submit("door", 1, region=tuple(region)))


def gamma(gammas: Array, **common: Any) -> None:
    client = _client(**common)
    for n, value in enumerate(gammas.tolist()):
        client.server.profiles[f"cellar {n}"].set_gamma(value)
    client.warm_up("cellar 0")
    for n in range(len(gammas)):
        client.ask(f"camera {n}", f"cellar {n}", 1)

    def again() -> None:
        client.server.profiles["cellar 0"].set_gamma(value)
        client.submit("cellar 0", 1)["scores"].get()

    client.finish(again)


def masks(boxes: Array, **common: Any) -> None:
    client = _client(**common)
    listed = [tuple(box) for box in boxes.tolist()]
    client.server.profiles["street"].set_masks(listed)
    client.server.profiles["yard"].set_masks(listed[:1])
    client.warm_up("street")
    client.ask("three masks", "street", 1)
    client.ask("one mask", "yard", 1)

    def again() -> None:
        client.server.profiles["yard"].set_masks(listed)
        client.submit("yard", 1)["scores"].get()

    client.finish(again)


def saved_model(
    exported: Array, weights: Array, slope: float, frames: Array, layout: Array
) -> None:
    probe.step("saving a model and loading it again")
    Model(weights, float(slope)).save("saved.bin")
    Path("exported.bin").write_bytes(exported.tobytes())
    client = Client(Model.load("exported.bin"), frames, layout)
    client.warm_up()
    client.ask("exported", "door", 1)
    client = Client(Model.load("saved.bin"), frames, layout)
    probe.record("file", np.fromfile("saved.bin", np.uint8))
    client.warm_up()
    client.ask("loaded", "door", 1)
    client.finish(lambda: client.submit("door", 1))


def motion(**common: Any) -> None:
    client = _client(**common)
    client.warm_up(motion=True)
    client.ask("door 0", "door", 0, motion=True)
    client.ask("yard 0", "yard", 1, motion=True)
    client.ask("between", "door", 1)
    client.ask("door 1", "door", 2, motion=True)
    client.ask("yard 1", "yard", 3, motion=True)
    client.ask("door 2", "door", 3, motion=True)
    client.finish(lambda: client.submit("door", 1, motion=True))


def long_watch(watched: Array, **common: Any) -> None:
    client, watch = _client(**common), tuple(watched.tolist())
    client.warm_up(watch=watch)
    client.ask("first", "door", 1, watch=watch)
    client.finish(lambda: client.submit("door", 2, watch=watch)["scores"].get())
    probe.record("trace", client.server.trace("door"))


def burst(slots: int, **common: Any) -> None:
    client = _client(**common)
    seconds = client.warm_up()
    # A burst has more replies at once than the warm-up had, and an answer may pin every frame.
    streams.stock_pinned(*[common["weights"][:, 0].nbytes, client.frames[0].nbytes] * 2)
    probe.step("sending a burst of requests while the upload stream is busy")
    with client.watched():
        with client.busy(client.streams.upload, seconds):
            replies = [client.submit("door", n) for n in range(slots)]
        replies += [client.submit("door", n) for n in range(slots, len(client.frames))]
        probe.record("scores", np.array([reply["scores"].get() for reply in replies]))
    probe.value("staging buffers", len(client.staging))
    client.finish(lambda: client.submit("door", 1))


def slow_download(**common: Any) -> None:
    client = _client(**common)
    seconds = client.warm_up(heatmap=True)
    probe.step("asking for a heat map while the download stream is busy")
    with client.watched():
        with client.busy(client.streams.download, seconds):
            reply = client.submit("door", 1, heatmap=True)
            client.submit("door", 2)["scores"].get()
            probe.value("ready early", reply["heatmap"].ready())
        probe.record("heatmap", reply["heatmap"].get().copy())
    client.finish(lambda: client.submit("door", 1, heatmap=True))


def slow_preview(**common: Any) -> None:
    client = _client(**common)
    client.warm_up(preview=True)
    probe.step("asking for previews while the preview stream is busy")
    with client.watched():
        with client.busy(client.streams.preview):
            previews = []
            for number in range(len(client.frames)):
                reply = client.submit("door", number, preview=True)
                reply["scores"].get()
                previews.append(reply["preview"])
            _poison_free_memory()
            probe.value("ready early", previews[0].ready())
        probe.record("previews", np.array([preview.get() for preview in previews]))
    client.finish(lambda: client.submit("door", 1, preview=True))


def urgent(values: Array, **common: Any) -> None:
    client = _client(**common)
    client.warm_up()
    client.warm_up(urgent=True)
    probe.step("sending an urgent request while the main stream is busy")
    with client.watched(), client.busy(client.streams.main):
        queued = client.submit("door", 2)
        probe.record("urgent scores", client.submit("door", 1, urgent=True)["scores"].get())
    probe.record("ordinary scores", queued["scores"].get())
    client.ask("second urgent", "door", 2, urgent=True)

    probe.step("calling the activation plugin as another service does")
    side, source = client.streams.urgent, torch.tensor(values).cuda()
    target = torch.zeros_like(source)
    _settle()
    with client.busy(client.streams.main):
        addresses = source.data_ptr(), target.data_ptr()
        LeakyPlugin(float(common["slope"])).enqueue(*addresses, len(values), side.cuda_stream)
        with torch.cuda.stream(side):
            probe.record("buffer", target)
    client.finish(lambda: client.submit("door", 1, urgent=True)["scores"].get())
