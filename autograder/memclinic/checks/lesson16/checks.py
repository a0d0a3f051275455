"""Memory that stays allocated, on the host and on the device."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.expect import (
    GPU,
    expect,
    expect_device,
    expect_same_memory,
    expect_values,
    floats,
    noise,
)

LESSON = "16_where_the_memory_went"
MIB = 1 << 20
COUNTS_BLOCKS = ("compiler",)  # the guard does the counting

training = Exercise(
    "16-training",
    "python",
    2,
    lambda rng: {
        "rates": np.array([0.5, 0.2]),
        "weights": floats(rng, 2, 7, 8, 8) / 2,
        "inputs": floats(rng, 2, 6, 256, 8),
        "targets": floats(rng, 2, 6, 256, 8),
        "sizes": np.array([[256, 250, 200, 256, 256, 190], [240, 256, 256, 200, 256, 256]]),
    },
    needs=COUNTS_BLOCKS,
)
MOST_ACTIVATIONS = 4


def _trained(seen: Seen, number: int) -> dict[str, Any]:
    """What the driver's two epochs should give, with the gradients worked out by hand."""
    given = {name: array[number] for name, array in seen.given.items()}
    weights = given["weights"].astype(np.float64)
    parts = zip(given["inputs"], given["targets"], given["sizes"], strict=True)
    batches = [(x[:size], y[:size]) for x, y, size in parts]
    spreads, losses, errors = np.zeros(len(weights)), [], []

    def forward(x: np.ndarray) -> list[np.ndarray]:
        outputs = [x]
        for weight in weights:
            outputs.append(np.tanh(outputs[-1] @ weight.T))
        spreads[:] = 0.9 * spreads + 0.1 * np.std(outputs[1:], axis=(1, 2), ddof=1)
        return outputs

    for epoch in (1, 2):
        for x, y in batches[:3]:
            outputs = forward(x)
            losses.append((outputs[-1] - y) ** 2)
            gradient = 2 * (outputs[-1] - y) / y.size
            for layer in reversed(range(len(weights))):
                inner = gradient * (1 - outputs[layer + 1] ** 2)
                gradient = inner @ weights[layer]
                weights[layer] -= given["rates"] * inner.T @ outputs[layer]
        differences = [abs(forward(x)[-1] - y) for x, y in batches[2 + epoch :]]
        errors.append(np.concatenate(differences).mean())
    loss = np.concatenate(losses).mean()
    return {"weights": weights, "loss": loss, "spreads": spreads, "errors": errors}


def _expect_numbers(got: Any, wanted: Any, what: str) -> None:
    numbers = got if isinstance(got, list) else [got]
    expect(
        all(isinstance(number, float) for number in numbers)
        and np.shape(got) == np.shape(wanted)
        and np.allclose(got, wanted, atol=1e-3),
        f"{what} should be {np.round(wanted, 4).tolist()}, as Python floats. The check got {got}.",
    )


@training.check
def trains_as_before(seen: Seen) -> None:
    """The model learns as it did."""
    for number in (0, 1):
        wanted = _trained(seen, number)["weights"].astype(np.float32)
        tried = f"Trainer {number + 1} of 2 made six steps."
        expect_values(seen, f"weights {number}", wanted, tried, tolerance=1e-3)


@training.check
def reports_as_before(seen: Seen) -> None:
    """`validate` and `report` give the numbers that they gave."""
    for number in (0, 1):
        wanted, report = _trained(seen, number), seen[f"report {number}"]
        _expect_numbers(seen[f"errors {number}"], wanted["errors"], "The two validation errors")
        expect(isinstance(report, dict), f"`report` should return a dict, and returned {report}.")
        for name in ("loss", "spreads"):
            _expect_numbers(report.get(name), wanted[name], f"The report's {name}")


@training.check
def keeps_no_activation(seen: Seen) -> None:
    """No activation is still allocated when `step` or `validate` has returned."""
    for number in (0, 1):
        kept = seen[f"kept {number}"]
        expect(
            max(kept) <= 0,
            "The check made three steps and a validation, twice. After each of these calls, "
            f"activations of {', '.join(f'{size // 1024:,}' for size in kept)} KiB were allocated.",
        )


@training.check
def validates_in_little_memory(seen: Seen) -> None:
    """`validate` has at most four activations allocated at any moment."""
    most = max(seen["peak 0"], seen["peak 1"]) / seen.given["inputs"][0, 0].nbytes
    expect(
        most <= MOST_ACTIVATIONS,
        f"With a model of 7 layers, `validate` had {most:.0f} activations allocated at once.",
    )


def _requests(rng: np.random.Generator) -> dict[str, np.ndarray]:
    images = noise(rng, 20, 32, 40)
    images[[4, 17]] = 0
    return {
        "images": images,
        "classes": rng.normal(size=(24, 500)),
        "requests": np.array([[0, 3], [3, 6], [6, 13], [13, 14], [14, 20], [7, 11]]),
    }


service = Exercise("16-service", "python", 3, _requests, needs=COUNTS_BLOCKS)
ROOM = 3  # for how many images the driver's first network has room; its second has none


def _batches(seen: Seen) -> Iterator[tuple[int, np.ndarray, bool]]:
    """Each request's number and images, and whether one of them is blank."""
    for number, (start, end) in enumerate(seen.given["requests"], 1):
        images = seen.given["images"][start:end]
        yield number, images, not images.any(axis=(1, 2)).all()


@service.check
def answers_large_requests(seen: Seen) -> None:
    """Every request without a blank image is answered, if one image at a time would fit."""
    for number, images, blank in _batches(seen):
        sizes = ", ".join(str(size) for size, _ in seen[f"calls {ROOM} {number}"]) or "none"
        expect(
            blank or number in seen[f"answered {ROOM}"],
            f"The network had room for {ROOM} images. Request {number}, of {len(images)} images, "
            f"got no labels. The sizes of the batches that the network was given: {sizes}.",
        )


@service.check
def finds_the_labels(seen: Seen) -> None:
    """The labels are the three best classes of each image, best first."""
    classes = seen.given["classes"]
    for number, images, blank in _batches(seen):
        if not blank and number in seen[f"answered {ROOM}"]:
            pixels = images.reshape(len(images), -1)[:, : len(classes)].astype(np.float32) / 255
            expect_values(seen, f"labels[{number}]", np.argsort(-(pixels @ classes))[:, :3])


@service.check
def halves_only_when_it_must(seen: Seen) -> None:
    """A request goes to the network whole at first, and is halved only after a MemoryError."""

    def halving(size: int) -> list[int]:
        return [size] + (halving(size // 2) + halving(size - size // 2) if size > ROOM else [])

    for number, images, blank in _batches(seen):
        sizes = [size for size, _ in seen[f"calls {ROOM} {number}"]]
        expect(
            blank or sorted(sizes) == sorted(halving(len(images))),
            f"The network had room for {ROOM} images. For request {number} it was given batches of "
            f"{sizes} images, where {halving(len(images))} would do.",
        )


@service.check
def lists_the_problems(seen: Seen) -> None:
    """`problems` gives the number, the error's type and the message of each failed request."""
    for room in (ROOM, 0):
        wanted = [
            f"{number}: ValueError: an image is blank"
            if blank
            else f"{number}: MemoryError: no room for the features"
            for number, _, blank in _batches(seen)
            if blank or not room
        ]
        expect(
            seen[f"problems {room}"] == wanted,
            f"The network had room for {room} images. `problems()` returned "
            f"{seen[f'problems {room}']}, and should return {wanted}.",
        )


@service.check
def keeps_only_the_labels(seen: Seen) -> None:
    """When `handle` has returned, nothing large is left of its request."""
    for room in (ROOM, 0):
        for number, size in seen[f"kept {room}"].items():
            expect(
                size <= 0,
                f"The network had room for {room} images. After request {number}, "
                f"{size:,} more bytes were allocated in large blocks than before it.",
            )


surfaces = Exercise(
    "16-surfaces",
    "cpp",
    2,
    lambda rng: {
        "frames": noise(rng, 11, 29, 43),
        "damaged": np.isin(np.arange(11), [3, 6, 7]).astype(np.uint8),
    },
)


def _good_frames(seen: Seen) -> list[int]:
    return np.flatnonzero(seen.given["damaged"] == 0).tolist()


def _expect_out(seen: Seen, name: str, needed: set[int], moment: str) -> None:
    out = set(np.flatnonzero(seen.array(name)).tolist())
    expect(
        out <= needed,
        f"{moment} Surfaces that were still out: {len(out)}, of which {len(needed)} were needed. "
        f"Counting from 0, nothing needed those of frames {sorted(out - needed)}.",
    )


@surfaces.check
def reads_the_good_frames(seen: Seen) -> None:
    """`next` gives each undamaged frame in turn, and `skipped` counts the others."""
    frames, good = seen.given["frames"], _good_frames(seen)
    for call, frame in enumerate(good, 1):
        expect_values(seen, f"image {call}", frames[frame])
    tried = "The check kept this tensor after the Reader was destroyed."
    expect_values(seen, "view of image 2", frames[good[1]][3:], tried)
    expect_values(seen, "last image", frames[good[-1]], tried)
    damaged = len(frames) - len(good)
    expect(seen["skipped"] == damaged, f"`skipped` is {seen['skipped']:.0f}, not {damaged}.")


@surfaces.check
def measures_motion(seen: Seen) -> None:
    """`motion` compares the last two undamaged frames."""
    images = seen.given["frames"][_good_frames(seen)].astype(np.float64)
    for call, wanted in enumerate([0, *abs(np.diff(images, axis=0)).mean(axis=(1, 2))], 1):
        got = seen[f"motion {call}"]
        message = f"After call {call} of `next`, `motion` gave {got:.5g}, not {wanted:.5g}."
        expect(abs(got - wanted) < 0.01, message)


@surfaces.check
def copies_no_frame(seen: Seen) -> None:
    """Each tensor lies over the decoder's own surface."""
    for call, frame in enumerate(_good_frames(seen), 1):
        expect_same_memory(seen, f"image {call}", f"surface {frame}")


@surfaces.check
def gives_surfaces_back(seen: Seen) -> None:
    """A surface is released once, as soon as neither the Reader nor a tensor needs it."""
    good = _good_frames(seen)
    for call in range(len(good), 0, -1):  # the last call shows the most
        needed = {*good[max(call - 2, 0) : call], good[min(call - 1, 1)]}
        moment = f"The check made {call} calls of `next`, and kept a view of the second image."
        _expect_out(seen, f"out {call}", needed, moment)
    moment = "The Reader was destroyed, and the check kept two tensors."
    _expect_out(seen, "out after the Reader", {good[1], good[-1]}, moment)
    _expect_out(seen, "out at the end", set(), "The Reader and every tensor were gone.")
    expect(
        not seen["bad releases"],
        f"`decoder_release` was called {seen['bad releases']:.0f} times for a surface that was not out.",
    )


matcher = Exercise(
    "16-matcher",
    "python",
    2,
    lambda rng: {
        "pairs": rng.random((10, 2, 256, 512), np.float32),
        "levels": np.array([128, 128, 128, 208, 208, 208, 128, 208, 16, 208]),
        "limit": np.array(160 * MIB),
    },
    needs=GPU,
)


def _disparity(pair: np.ndarray, levels: int, sign: int = 1) -> np.ndarray:
    """The first level with the least cost. One level at a time is quicker than a whole volume."""
    least, best = np.full_like(pair[0], np.inf), np.zeros_like(pair[0])
    for level in range(levels):
        cost = sign * abs(pair[0] - np.roll(pair[1], level, 1))
        best[cost < least] = level
        np.minimum(least, cost, out=least)
    return best


@matcher.check
def matches_as_before(seen: Seen) -> None:
    """`match` and `sky` give the results that they gave, on the GPU."""
    history: list[np.ndarray] = []
    frames = zip(seen.given["pairs"], seen.given["levels"], strict=True)
    for number, (pair, levels) in enumerate(frames, 1):
        disparity = _disparity(pair, levels)
        history = [*history[1:], disparity] if history else [disparity] * 8
        expect_values(seen, f"disparity {number}", np.mean(history, axis=0))
        expect_values(seen, f"sky {number}", abs(pair[0] - pair[1]) < 0.125)
        expect_device(seen, f"disparity {number}", "cuda")
        expect_device(seen, f"sky {number}", "cuda")
    wanted = _disparity(seen.given["pairs"][0, :, :20, :30], 5, sign=-1)
    expect_values(seen, "small disparity", wanted, "A second Matcher had another network and size.")


@matcher.check
def leaves_the_allocator_alone(seen: Seen) -> None:
    """It stays within the limit, and does not change the allocator's settings."""
    expect(
        seen["most reserved"] <= seen.given["limit"],
        f"The limit was {seen.given['limit'] // MIB} MiB, and {seen['most reserved'] // MIB} MiB were reserved.",
    )
    expect(not seen["expandable"], "Expandable segments were turned on for the whole process.")


@matcher.check
def reuses_its_segments(seen: Seen) -> None:
    """Once a number of levels has been used twice in a row, using it again needs no new segment."""
    levels = seen.given["levels"].tolist()
    for index, count in enumerate(seen["new segments"]):
        expect(
            index < 2 or len(set(levels[index - 2 : index + 1])) > 1 or not count,
            f"Frame {index + 1} was the third in a row at {levels[index]} levels, and the allocator "
            f"still had to ask CUDA for large segments: {count} of them.",
        )


# Each call of put: the key, the slice of eight maps that is given, and whether it has a graph.
PUTS = [
    (1, 0, 8, 1, 0),
    (2, 3, 5, 1, 0),
    (3, 0, 8, 1, 1),
    (4, 0, 1, 1, 1),
    (2, 0, 8, 3, 0),
    (5, 1, 8, 1, 0),
    (6, 0, 8, 1, 0),
    (7, 7, 8, 1, 0),
    (7, 2, 4, 1, 1),
    (7, 0, 8, 1, 0),
]
cache = Exercise(
    "16-cache",
    "python",
    2,
    lambda rng: {
        "maps": floats(rng, len(PUTS), 8, 16, 32),
        "script": np.array(PUTS),
        "budgets": np.array([18, 7]) * 16 * 32 * 4,
    },
    needs=COUNTS_BLOCKS,
)


@dataclass(frozen=True)
class _Put:
    """One call of put, and what the cache should hold after it."""

    name: str  # as the driver reports it
    tried: str
    key: int
    fills_its_storage: bool
    entries: dict[int, np.ndarray]


def _puts(seen: Seen) -> Iterator[_Put]:
    for budget in seen.given["budgets"].tolist():
        entries: dict[int, np.ndarray] = {}
        for number, (key, start, end, stride, has_graph) in enumerate(PUTS):
            whole = seen.given["maps"][number] ** (2 if has_graph else 1)
            features = whole[start:end:stride]
            tried = (
                f"The budget was {budget:,} bytes, and the cache held the keys {list(entries)}, oldest "
                f"first, with {[entry.nbytes for entry in entries.values()]} bytes. Call {number + 1} of "
                f"`put` gave the key {key} a tensor of {features.nbytes:,} bytes."
            )
            entries.pop(key, None)
            if features.nbytes <= budget:
                entries[key] = features
            while sum(entry.nbytes for entry in entries.values()) > budget:
                del entries[next(iter(entries))]
            yield _Put(f"{budget} {number}", tried, key, features.size == whole.size, dict(entries))


@cache.check
def keeps_the_newest(seen: Seen) -> None:
    """It keeps the newest entries that fit, and `get` returns their values."""
    for put in _puts(seen):
        keys, wanted = seen[f"keys {put.name}"], sorted(put.entries)
        expect(keys == wanted, f"{put.tried} Then `get` found the keys {keys}, not {wanted}.")
        for key, features in put.entries.items():
            expect_values(seen, f"get({key}) {put.name}", features, put.tried)


@cache.check
def keeps_nothing_else_alive(seen: Seen) -> None:
    """It keeps alive only the bytes of its entries, and no graph."""
    for put in _puts(seen):
        alive, needed = seen[f"alive {put.name}"], sum(e.nbytes for e in put.entries.values())
        expect(
            alive <= needed,
            f"{put.tried} Then its entries had {needed:,} bytes, and it kept {alive:,} bytes alive.",
        )
        expect(not seen[f"graphs {put.name}"], f"{put.tried} Then an entry required gradients.")


@cache.check
def leaves_the_callers_graph(seen: Seen) -> None:
    """The caller's tensor keeps its graph."""
    for put, (*_, has_graph) in zip(_puts(seen), PUTS * 2, strict=True):
        kept = seen[f"caller's graph {put.name}"]
        expect(
            kept == has_graph, f"{put.tried} That changed `requires_grad` of the caller's tensor."
        )


@cache.check
def copies_only_parts(seen: Seen) -> None:
    """A tensor that fills its whole storage is not copied."""
    for put in _puts(seen):
        if put.fills_its_storage and put.key in seen[f"keys {put.name}"]:
            kept, given = (seen.buffer(f"{n} {put.name}") for n in (f"get({put.key})", "given"))
            expect(
                kept.address == given.address,
                f"{put.tried} The tensor filled its storage, and `get` returned a copy of it.",
            )
