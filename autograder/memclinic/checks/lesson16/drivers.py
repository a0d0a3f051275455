import gc
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch

from memclinic.running.child import probe


def training(answer: ModuleType, rates: np.ndarray, **arrays: np.ndarray) -> None:
    gc.disable()  # when a collection happens must not decide a verdict
    for number, rate in enumerate(rates.tolist()):
        _train(
            answer, number, rate, **{name: torch.tensor(a[number]) for name, a in arrays.items()}
        )


def _train(
    answer: ModuleType,
    number: int,
    rate: float,
    weights: torch.Tensor,
    inputs: torch.Tensor,
    targets: torch.Tensor,
    sizes: torch.Tensor,
) -> None:
    model = torch.nn.Sequential()
    for weight in weights:
        linear = torch.nn.Linear(len(weight), len(weight), bias=False)
        linear.weight.data = weight.clone()
        model.append(torch.nn.Sequential(linear, torch.nn.Tanh()))
    batches = [(x[:size], y[:size]) for x, y, size in zip(inputs, targets, sizes, strict=True)]
    least = min(x.nbytes for x, _ in batches)
    probe.step("making a Trainer")
    trainer = answer.Trainer(model, rate)
    before, errors, kept, peaks = probe.live_bytes(least), [], [], []
    for epoch in (1, 2):
        for index, batch in enumerate(batches[:3], 1):
            probe.step(f"calling step with batch {index} of epoch {epoch}")
            trainer.step(*batch)
            kept.append(probe.live_bytes(least) - before)
        probe.step(f"calling validate after epoch {epoch}")
        start = probe.live_bytes(least)
        probe.peak_bytes(least)
        errors.append(trainer.validate(batches[2 + epoch :]))
        peaks.append(probe.peak_bytes(least) - start)
        kept.append(probe.live_bytes(least) - before)
        probe.step(f"calling report after epoch {epoch}")
        report = trainer.report()
    probe.value(f"report {number}", report)
    probe.value(f"errors {number}", errors)
    probe.value(f"kept {number}", kept)
    probe.value(f"peak {number}", max(peaks))
    probe.record_stack(f"weights {number}", [weight.detach() for weight in model.parameters()])


def _limited_network(classes: torch.Tensor, room: int, calls: list[Any]) -> Callable[..., Any]:
    """A network that has room for the features of so many images, and counts those still alive."""
    made: list[weakref.ref[torch.Tensor]] = []

    def network(batch: torch.Tensor) -> torch.Tensor:
        calls.append([len(batch), sum(block() is not None for block in made)])
        features = []
        for image in batch:
            if sum(block() is not None for block in made) >= room:
                raise MemoryError("no room for the features")
            features.append(image.flatten().double())
            made.append(weakref.ref(features[-1]))
        return torch.stack(features)[:, : len(classes)] @ classes

    return network


def service(
    answer: ModuleType, images: np.ndarray, classes: np.ndarray, requests: np.ndarray
) -> None:
    gc.disable()
    weights, least = torch.tensor(classes), images[0].nbytes
    for room in (3, 0):
        calls: list[Any] = []
        probe.step("making a Service")
        server = answer.Service(_limited_network(weights, room, calls))
        kept = {}
        for number, (start, end) in enumerate(requests.tolist(), 1):
            probe.step(f"calling handle with request {number}, of {end - start} images")
            before = probe.live_bytes(least)
            server.handle(number, torch.tensor(images[start:end]))
            kept[number] = probe.live_bytes(least) - before
            probe.value(f"calls {room} {number}", calls)
            calls.clear()
        probe.step("reading the labels and the problems")
        probe.value(f"kept {room}", kept)
        probe.value(f"problems {room}", server.problems())
        probe.value(f"answered {room}", sorted(server.labels))
        for number, labels in server.labels.items():
            probe.record(f"labels[{number}]", labels)


def _cost_volume(left: torch.Tensor, right: torch.Tensor, levels: int) -> torch.Tensor:
    volume = torch.empty(levels, *left.shape, device=left.device)
    for level in range(levels):
        torch.sub(left, right.roll(level, 1), out=volume[level])
    return volume.abs_()


def matcher(answer: ModuleType, pairs: np.ndarray, levels: np.ndarray, limit: np.ndarray) -> None:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(int(limit) / total)
    probe.step("making a Matcher")
    stereo, asked = answer.Matcher(_cost_volume, *pairs.shape[2:]), []
    for number, (pair, count) in enumerate(zip(pairs, levels.tolist(), strict=True), 1):
        probe.step(f"calling match with frame {number}, at {count} levels")
        before = torch.cuda.memory_stats().get("segment.large_pool.allocated", 0)
        left, right = (torch.tensor(image, device="cuda") for image in pair)
        probe.record(f"disparity {number}", stereo.match(left, right, count))
        probe.record(f"sky {number}", stereo.sky())
        asked.append(torch.cuda.memory_stats()["segment.large_pool.allocated"] - before)
    probe.value("new segments", asked)
    probe.value("most reserved", torch.cuda.max_memory_reserved())
    probe.value("expandable", any(part["is_expandable"] for part in torch.cuda.memory_snapshot()))

    probe.step("calling match on a second Matcher, which has smaller images and another network")
    left, right = (torch.tensor(image[:20, :30], device="cuda") for image in pairs[0])
    small = answer.Matcher(lambda *given: _cost_volume(*given).neg_(), 20, 30)
    probe.record("small disparity", small.match(left, right, 5))


def cache(answer: ModuleType, maps: np.ndarray, script: np.ndarray, budgets: np.ndarray) -> None:
    gc.disable()
    least = maps[0, 0].nbytes
    for budget in budgets.tolist():
        probe.step(f"making FeatureCache({budget})")
        store, before = answer.FeatureCache(budget), probe.live_bytes(least)
        for number, (key, start, end, stride, has_graph) in enumerate(script.tolist()):
            name = f"{budget} {number}"
            probe.step(f"calling put for the key {key}, as call {number + 1}")
            whole = torch.tensor(maps[number], requires_grad=bool(has_graph))
            whole = whole.square() if has_graph else whole
            features = whole[start:end:stride]
            probe.locate(f"given {name}", features)
            store.put(key, features)
            probe.value(f"caller's graph {name}", features.requires_grad)
            del whole, features
            probe.value(f"alive {name}", probe.live_bytes(least) - before)
            _read_every_key(store, name, sorted(set(script[:, 0].tolist())))


def _read_every_key(store: Any, name: str, keys: list[int]) -> None:
    probe.step("calling get for every key")
    found = {key: value for key in keys if (value := store.get(key)) is not None}
    probe.value(f"keys {name}", list(found))
    probe.value(f"graphs {name}", any(getattr(v, "requires_grad", 0) for v in found.values()))
    for key, value in found.items():
        probe.record(f"get({key}) {name}", value)
