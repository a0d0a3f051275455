"""Running an engine."""

import itertools
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.expect import (
    expect,
    expect_device,
    expect_lasting,
    expect_same_memory,
    expect_tensor,
    expect_values,
    floats,
)
from memclinic.checks.kept_engines import Engine
from memclinic.memory import ports
from memclinic.memory.sharing import share_bytes

LESSON = "13_running_an_engine"
ENGINE = ("engine",)

# No operation here rounds, so every edition gives the same values.
POOL = "MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>"
PROFILE = (1, 3, 8, 8), (4, 3, 64, 64)
STEREO = Engine(
    f"""stereo (float[N,3,H,W] left, float[N,3,H,W] right) => (float[N,3,h,w] cost) {{
        difference = Sub(left, right)
        distance = Abs(difference)
        cost = {POOL}(distance)
    }}""",
    *PROFILE,
)
FEATURES = Engine(
    f"""head (float[N,3,H,W] image) => (float[N,3,h,w] features) {{
        active = Relu(image)
        features = {POOL}(active)
    }}""",
    *PROFILE,
)
# Threads share this one. With dynamic sizes, TensorRT 8.5 would need a profile for each context.
RANKER = Engine(
    """ranker (int32[4,16] labels, float[4,16] scores) => (int32[4,16] doubled, float[4,16] kept) {
        doubled = Add(labels, labels)
        kept = Relu(scores)
    }"""
)


def _images(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """float32 values that float16 holds too, so that one expected result serves for both."""
    return floats(rng, *shape).astype(np.float16).astype(np.float32)


def _pooled(values: np.ndarray) -> np.ndarray:
    """Of values that are not negative."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(1, 1)] * 2)
    windows = sliding_window_view(padded, (3, 3), axis=(-2, -1))  # type: ignore[call-overload]
    return np.asarray(windows.max(axis=(-2, -1))[..., ::2, ::2])


def _features(images: np.ndarray) -> np.ndarray:
    return _pooled(images.clip(0))


def _cost(pairs: np.ndarray) -> np.ndarray:
    return _pooled(abs(pairs[..., :1, :, :, :] - pairs[..., 1:, :, :, :]))


def _expect_result(seen: Seen, name: str, wanted: np.ndarray, context: str = "") -> None:
    expect_tensor(seen, name)
    expect_device(seen, name, "cuda")
    expect_values(seen, name, wanted, context)


def _started(seen: Seen) -> str:
    return f"The engine was started at line {seen['line']}." if seen["line"] else ""


def runs_the_engine(seen: Seen) -> None:
    """The engine is run."""
    expect(seen["runs"], "`execute_async_v3` was never called.")


def runs_the_given_context(seen: Seen) -> None:
    """It runs the context that it is given."""
    runs_the_engine(seen)
    expect(
        seen["given context"], f"{_started(seen)} Given a second context, it still ran the first."
    )


def keeps_nothing_for_good(seen: Seen) -> None:
    """GPU memory does not grow from call to call."""
    expect(
        seen["growth"] <= 0,
        f"The caller dropped every tensor, and yet each call left {seen['growth']:,} more bytes "
        "allocated on the GPU.",
    )


def _expect_refusal(raised: str, mistake: str) -> None:
    expect(raised == "ValueError", f"Given {mistake}, it raised {raised}, and not ValueError.")


def _arena_inputs(rng: np.random.Generator) -> dict[str, Any]:
    height, width = (2 * rng.integers([5, 9], [8, 13]) + 1).tolist()
    channels = [3, 1, 2, 1]
    return {
        "largest": np.array([(2, c, height, width) for c in channels]),
        "smaller": np.array([(1, c, height - 3, width - 4) for c in channels]),
    }


arena = Exercise("13-arena", "python", 2, _arena_inputs)
DTYPES = {"image": "float32", "depth": "float16", "labels": "int32", "mask": "uint8"}
ARENAS = {"": list(DTYPES), "second ": ["labels", "image"]}


def _requests(seen: Seen) -> list[tuple[str, str, ports.Port]]:
    """The name under which each tensor was reported, that of its block, and what was asked for."""
    largest, smaller = seen.given["largest"].tolist(), seen.given["smaller"].tolist()
    return [
        (
            f"{label}{which}{name}",
            f"{label}block",
            ports.Port(name, True, tuple(shape), DTYPES[name]),
        )
        for label, names in ARENAS.items()
        for which, shapes in (("", largest), ("smaller ", smaller))
        for name, shape in zip(names, shapes, strict=False)
    ]


@arena.check
def gives_what_was_asked(seen: Seen) -> None:
    """Each tensor has the shape that was asked for and its name's dtype, and lies in the block."""
    for name, block, port in _requests(seen):
        expect_tensor(seen, name)
        got = seen.buffer(name)
        expect(
            (got.shape, got.dtype) == (port.shape, port.dtype),
            f"Asked for `{port.name}` as {port.dtype} of shape {port.shape}, it returned "
            f"{got.dtype} of shape {got.shape}.",
        )
        expect_same_memory(seen, name, block)


@arena.check
def is_laid_out_for_an_engine(seen: Seen) -> None:
    """An engine would find each element where PyTorch has it."""
    for name, _, port in _requests(seen):
        misfit = ports.layout(port, seen.buffer(name))
        expect(
            not misfit, f"The result of `tensor` is not fit to bind. {misfit and misfit.problem}"
        )


@arena.check
def is_aligned(seen: Seen) -> None:
    """TensorRT allows each address."""
    for name, _, port in _requests(seen):
        misfit = ports.alignment(port, seen.buffer(name).address)
        expect(
            not misfit, f"The result of `tensor` is not fit to bind. {misfit and misfit.problem}"
        )


@arena.check
def keeps_each_address(seen: Seen) -> None:
    """A name has the same address for every shape."""
    for name, block, port in _requests(seen):
        largest = block.removesuffix("block") + port.name
        expect(
            seen.buffer(name).address == seen.buffer(largest).address,
            f"`{port.name}` has another address with shape {port.shape} than with its largest shape.",
            seen.draw(largest, name),
        )


@arena.check
def keeps_the_names_apart(seen: Seen) -> None:
    """Tensors of different names share no byte."""
    for label, names in ARENAS.items():
        for one, other in itertools.combinations([label + name for name in names], 2):
            expect(
                not share_bytes(seen.buffer(one), seen.buffer(other)),
                f"With their largest shapes, `{one}` and `{other}` share some bytes.",
                seen.draw(one, other),
            )


@arena.check
def allows_what_has_room(seen: Seen) -> None:
    """Any shape is allowed if it has no more elements than the largest."""
    n, c, h, w = seen.given["largest"][0].tolist()
    got, largest = seen.buffer("upright image"), seen.buffer("image")
    port = ports.Port("image", True, (n, c, w, h))
    expect(
        (got.shape, got.address) == (port.shape, largest.address) and not ports.layout(port, got),
        f"The largest `image` has shape {largest.shape}. Asked for {port.shape}, it returned a "
        f"tensor of shape {got.shape}, which must also be contiguous and have the same address.",
    )


@arena.check
def refuses_what_has_no_room(seen: Seen) -> None:
    """Too many elements raise `ValueError`."""
    _expect_refusal(seen["too large"], "a shape that is one column wider than the largest")
    _expect_refusal(seen["one too many"], "a flat shape of one element more than the largest has")


pair = Exercise(
    "13-pair",
    "python",
    2,
    lambda rng: {"even": _images(rng, 2, 3, 16, 24), "odd": _images(rng, 2, 3, 15, 21)},
    ENGINE,
    [runs_the_given_context],
    engines={"stereo": STEREO},
)


@pair.check
def matches_every_pair(seen: Seen) -> None:
    """The result is the engine's, whatever the pair's device, dtype, strides and size."""
    for kind in seen["copied"]:
        wanted = _cost(seen.given["odd" if "odd" in kind else "even"])
        _expect_result(seen, f"cost of a pair {kind}", wanted, _started(seen))


@pair.check
def copies_only_what_it_must(seen: Seen) -> None:
    """A view that is fit already is not copied."""
    fit = ("that is already fit", "made of every second image of a batch")
    needless = [(kind, name) for kind in fit for name in ("left", "right")]
    for kind, name in [*needless, ("of odd height and width", "left")]:
        expect(
            name not in seen["copied"][kind],
            f"Given a pair {kind}, it bound a copy as `{name}`. The engine could have read that "
            "view where it was.",
        )


pair.check(keeps_nothing_for_good)

sizes = Exercise(
    "13-sizes",
    "python",
    2,
    lambda rng: {"even": _images(rng, 4, 2, 3, 32, 48), "odd": _images(rng, 3, 3, 33, 47)},
    ENGINE,
    [runs_the_given_context],
    engines={"features": FEATURES},
)


@sizes.check
def serves_every_size(seen: Seen) -> None:
    """The result is the engine's, for every shape in the profile."""
    for number, image in enumerate(seen.given["even"], 1):
        _expect_result(seen, f"result {number}", _features(image), _started(seen))
    _expect_result(seen, "odd result", _features(seen.given["odd"]), _started(seen))


@sizes.check
def leaves_earlier_results_alone(seen: Seen) -> None:
    """A later call does not change an earlier result."""
    event = f"A later run of the engine, at line {seen['line']},"
    for name in ("result 1", "result 2", "result 3", "result 4", "odd result"):
        expect_lasting(seen, name, event, seen.draw(name, "result 4", "result after an error"))
    expect_lasting(seen, "kept result", f"One of the next 300 runs, at line {seen['line']},")


@sizes.check
def refuses_other_shapes(seen: Seen) -> None:
    """A shape outside the profile raises `ValueError`, every time."""
    previous = None
    for shape, raised in seen["raised"]:
        again = " for the second time running" if shape == previous else ""
        _expect_refusal(raised, f"a batch of shape {tuple(shape)}{again}")
        previous = shape


@sizes.check
def works_after_an_error(seen: Seen) -> None:
    """The next good call works."""
    _expect_result(seen, "result after an error", _features(-seen.given["odd"]), _started(seen))


sizes.check(keeps_nothing_for_good)

tickets = Exercise(
    "13-tickets",
    "python",
    2,
    lambda rng: {"images": _images(rng, 4, 2, 3, 16, 24)},
    ENGINE,
    [runs_the_given_context],
    engines={"features": FEATURES},
)


@tickets.check
def runs_on_the_given_stream(seen: Seen) -> None:
    """It runs on the given stream."""
    expect(seen["on the given stream"], f"{_started(seen)} It was given another stream.")


@tickets.check
def waits_for_its_input(seen: Seen) -> None:
    """The result is right when the caller's stream is slow."""
    wanted = _features(seen.given["images"])
    context = (
        f"{_started(seen)} The caller's stream was busy, and had yet to write a float32 image."
    )
    _expect_result(seen, "result of a late image", wanted[0], context)
    context = (
        f"{_started(seen)} The image was float16, and each operation that `submit` queued on the "
        "caller's stream was slow."
    )
    _expect_result(seen, "result of a slow conversion", wanted[1], context)


@tickets.check
def keeps_its_input(seen: Seen) -> None:
    """The result is right when the engine's stream is slow."""
    context = (
        f"{_started(seen)} Its stream was busy. The caller submitted a float32 image and a float16 "
        "one, dropped both, and made other tensors."
    )
    wanted = _features(seen.given["images"][2:])
    _expect_result(seen, "results once the engine had finished", wanted, context)


@tickets.check
def is_ready_when_collected(seen: Seen) -> None:
    """Work that is queued after `collect` sees the whole result."""
    context = f"{_started(seen)} Its stream was busy, and the caller read each result at once."
    finished = seen.array("results once the engine had finished")
    _expect_result(seen, "results as collected", finished, context)


@tickets.check
def never_makes_the_host_wait(seen: Seen) -> None:
    """The host does not wait."""
    problem = "With the {} stream busy, a call did not return until it was free."
    expect(seen["ran ahead"], problem.format("caller's"))
    # Where the caller's stream waited, the check's own wait for that stream is to blame.
    expect(
        seen["ran ahead of the engine"] or not seen["caller ran ahead"], problem.format("engine's")
    )


@tickets.check
def lets_the_caller_go_on(seen: Seen) -> None:
    """Until `collect`, the caller's stream does not wait for the engine."""
    expect(
        seen["caller ran ahead"],
        "With the engine's stream busy, work that the caller queued after `submit` waited for it.",
    )


tickets.check(keeps_nothing_for_good)

wrapper = Exercise(
    "13-wrapper",
    "python",
    3,
    lambda rng: {
        "pairs": _images(rng, 4, 2, 3, 16, 24),
        "odd": _images(rng, 2, 3, 15, 21),
        # Too large for float32 to hold exactly.
        "labels": rng.integers(1 << 25, 1 << 29, (4, 16)),
        "scores": floats(rng, 3, 4, 16),
    },
    ENGINE,
    [runs_the_engine],
    engines={"stereo": STEREO, "ranker": RANKER},
)


@wrapper.check
def takes_any_tensor(seen: Seen) -> None:
    """The inputs may have any device, dtype, strides and address."""
    costs = _cost(seen.given["pairs"])
    _expect_result(seen, "first cost", costs[0], _started(seen))
    _expect_result(seen, "converted cost", costs[1], _started(seen))
    _expect_result(seen, "odd cost", _cost(seen.given["odd"]), _started(seen))


@wrapper.check
def serves_any_engine(seen: Seen) -> None:
    """It returns a dictionary of the outputs, for an engine with other names and dtypes too."""
    expect(
        seen["outputs"] == ["doubled", "kept"],
        f"The engine's outputs are `doubled` and `kept`, and the result has {seen['outputs']}.",
    )
    doubled = (2 * seen.given["labels"]).astype(np.int32)
    _expect_result(seen, "doubled", doubled)
    expect(
        (seen.array("doubled") == doubled).all(), "The int32 values have lost their last digits."
    )
    _expect_result(seen, "kept", seen.given["scores"][0].clip(0))


@wrapper.check
def copies_no_fit_input(seen: Seen) -> None:
    """An input that is fit already is not copied."""
    expect(
        not seen["copied"],
        f"A copy was bound as `{''.join(seen['copied'][:1])}`. The engine could have read the "
        "caller's tensor where it was.",
    )


@wrapper.check
def returns_new_outputs(seen: Seen) -> None:
    """A later call does not change an earlier result."""
    expect_lasting(seen, "first cost", f"A later run of the engine, at line {seen['line']},")


@wrapper.check
def refuses_bad_inputs(seen: Seen) -> None:
    """A wrong set of names, or a shape outside the profile, raises `ValueError`. The next call works."""
    for mistake, raised in seen["raised"].items():
        _expect_refusal(raised, mistake)
    _expect_result(seen, "cost after an error", _cost(seen.given["pairs"][3]), _started(seen))


@wrapper.check
def reuses_its_contexts(seen: Seen) -> None:
    """A thread's later calls make no new context."""
    count = seen["new contexts"]
    expect(
        not count, f"After its first calls, one thread's further calls made {count} more contexts."
    )


@wrapper.check
def follows_the_current_stream(seen: Seen) -> None:
    """It is in order with the current stream, and the host does not wait."""
    context = f"{_started(seen)} The caller's stream was busy, and had yet to write the views."
    _expect_result(seen, "cost of late views", _cost(seen.given["pairs"][2]), context)
    expect(seen["ran ahead"], "With the stream busy, the call did not return until it was free.")


@wrapper.check
def keeps_threads_apart(seen: Seen) -> None:
    """Two threads may call it at once."""
    for line in seen["rebound"]:
        expect(
            False,
            f"One thread had bound its tensors, and was about to start the engine at line {line}. "
            "A second thread then bound its own tensors to the same context.",
        )
    context = f"{_started(seen)} Two threads called at once, each with a stream of its own."
    _expect_result(seen, "results of two threads", seen.given["scores"][1:].clip(0), context)


@wrapper.check
def runs_a_context_on_one_stream_at_a_time(seen: Seen) -> None:
    """Two runs of one context never overlap on the GPU."""
    expect(
        not seen["overtook"],
        f"At line {seen['line']}, two threads started one context on two streams. The first stream "
        "was busy, and the second run overtook the first. So nothing keeps the two runs apart, and "
        "both use the context's memory.",
    )


wrapper.check(keeps_nothing_for_good)
