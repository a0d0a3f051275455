"""The inference server: its variants, and what each scenario must show."""

from collections.abc import Callable
from typing import Any

import numpy as np

from memclinic.checks.cases.bank import Constant, Project, Scenario, Variant
from memclinic.checks.cases.server import reference
from memclinic.checks.exercise import Seen
from memclinic.checks.expect import (
    GPU,
    expect,
    expect_frames,
    expect_values,
    floats,
    noise,
    spares_other_streams,
)


def _either(firsts: str, seconds: str) -> list[str]:
    return [first + second for first in firsts.split() for second in seconds.split()]


def _hundredths(first: int, last: int) -> list[float]:
    return [n / 100 for n in range(first, last)]


# The names and constants of a file that can hold a bug have over 2,000 combinations.
PROJECT = Project(
    language="python",
    needs=GPU,
    names={
        "Frame": _either(
            "Nv12 Yuv Raw Video Decoded Camera Host Source Input", "Frame Picture Shot Still"
        ),
        "plane_offsets": _either(
            "plane_ nv12_ yuv_ byte_ data_ layout_ section_ part_",
            "offsets starts positions origins places beginnings bases locations",
        ),
        "StagingRing": _either(
            "Staging Pinned Upload Transfer Host Feed Ingest", "Ring Pool Slots Buffers Queue Area"
        ),
        "upload_bytes": _either("upload_ send_ push_ transfer_ move_", "bytes data frame nv12"),
        "CameraProfile": _either(
            "Camera Site Source Lens Device Install", "Profile Setup Settings Config"
        ),
        "curve_address": _either("curve_ gamma_ tone_ levels_", "address pointer ptr"),
        "masks_address": _either("masks_ boxes_ privacy_ blackout_", "address pointer ptr"),
        "ImageConverter": _either("Image Input Colour Rgb", "Converter Builder Maker"),
        "nv12_to_planes": _either("nv12_to_ decode_ unpack_ yuv_to_", "planes rgb floats"),
        "LeakyPlugin": _either(
            "Leaky LeakyRelu Activation CappedRelu ClippedRelu CappedLeaky ClippedLeaky FastLeaky Rectifier",
            "Plugin Layer Op Stage Step Node",
        ),
        "leaky_packed": _either(
            "leaky_ leaky_relu_ lrelu_ activate_ capped_leaky_ rectify_",
            "packed wide fast vec4 x4 f32 forward floats",
        ),
        "CameraHistory": _either("Camera Scene Source Site", "History Record Tracker Memory"),
        "send_back": _either("send_ fetch_ bring_ return_", "back small home short"),
        "send_bulk": _either("send_ fetch_ bring_ return_", "bulk large big long"),
    },
    constants={
        "gain": Constant("INPUT_GAIN = {}f;", 1.75, _hundredths(150, 250)),
        "ceiling": Constant("CEILING = {}f;", 2.5, _hundredths(200, 300)),
        "scale": Constant("FULL_SCALE = {}", 100, range(50, 256)),
        "slots": Constant("SLOTS = {}", 3, range(2, 6)),
        "step": Constant("PREVIEW_STEP = {}", 4, range(3, 9)),
        "magic": Constant("MAGIC = {}", 7301, range(7000, 9000)),
    },
)

# Five classes, so that a region of odd size leaves the activation kernel a tail.
CLASSES, WIDTH, HEIGHT, PITCH = 5, 248, 164, 320
LAUNCHES, MARGIN, TOLERANCE = 3, 8, 1e-4
SAMPLE_BYTES = 2048  # a few of PyTorch's smallest blocks
Extra = Callable[[np.random.Generator, Variant], dict[str, Any]]


def _frames(rng: np.random.Generator, count: int, pitch: int, rows: int) -> np.ndarray:
    """Noise, with a brightness of its own in each frame so that no two have the same scores."""
    data = noise(rng, count, pitch * rows * 3 // 2)
    data[:, : pitch * rows] //= 2
    data[:, : pitch * rows] += rng.permutation(np.linspace(10, 120, count, dtype=np.uint8))[:, None]
    return data


def _weights(rng: np.random.Generator) -> np.ndarray:
    """The responses lie on both sides of 0, and some reach the ceiling."""
    weights = rng.uniform(0.5, 1.5, (CLASSES, 4)).astype(np.float32)
    weights[:, 3] = -rng.uniform(1.5, 2.5, CLASSES)
    return weights


def _scenario(
    name: str, extra: Extra = lambda rng, variant: {}, count: int = 3, rows: int = HEIGHT
) -> Scenario:
    def inputs(rng: np.random.Generator, variant: Variant) -> dict[str, Any]:
        return {
            "weights": _weights(rng),
            "slope": float(rng.uniform(0.25, 0.45)),
            "frames": _frames(rng, count, PITCH, rows),
            "layout": np.array([WIDTH, HEIGHT, PITCH, rows]),
            **extra(rng, variant),
        }

    return PROJECT.scenario(name, inputs)


def _levels(seen: Seen, number: int) -> np.ndarray:
    return reference.levels(seen.given["frames"][number], seen.given["layout"])


def _responses(seen: Seen, planes: np.ndarray, gamma: float = 1) -> np.ndarray:
    image = reference.image(planes, seen.variant, gamma)
    return reference.responses(image, seen.given["weights"], seen.given["slope"], seen.variant)


def _scores(responses: np.ndarray) -> np.ndarray:
    return responses.mean((1, 2), dtype=np.float64).astype(np.float32)


def _frame_scores(seen: Seen, number: int) -> np.ndarray:
    return _scores(_responses(seen, _levels(seen, number)))


def _preview(seen: Seen, number: int) -> np.ndarray:
    step = seen.variant["step"]
    return reference.luma(seen.given["frames"][number], seen.given["layout"])[::step, ::step]


def _crop(planes: np.ndarray, region: np.ndarray) -> np.ndarray:
    left, top, width, height = region
    return planes[:, top : top + height, left : left + width]


def _trace(seen: Seen, point: np.ndarray, numbers: list[int]) -> np.ndarray:
    x, y = point
    samples = [_responses(seen, _crop(_levels(seen, n), np.array([x, y, 1, 1]))) for n in numbers]
    return np.array(samples)[..., 0, 0] * seen.variant["scale"]


def _expect(
    seen: Seen, name: str, wanted: np.ndarray, context: str, tolerance: float = TOLERANCE
) -> None:
    expect(name in seen.run.buffers, f"{context} The reply lacks `{name}`.")
    if wanted.shape == seen.array(name).shape == ():
        got = float(seen.array(name))
        message = f"{context} `{name}` is {got:.5g}, and should be {wanted:.5g}."
        expect(abs(got - wanted) <= tolerance, message)
    expect_values(seen, name, wanted, context, tolerance=tolerance)


def _point(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(1, 80, 2) + [80, 0]


everyday = _scenario(
    "everyday", lambda rng, variant: {"region": np.array([7, 3, 40, 26]), "point": _point(rng)}
)


@everyday.check
def answers_ordinary_requests(seen: Seen) -> None:
    """Heat maps, regions, previews and traces are right on an idle GPU."""
    context = "One request was sent at a time."
    second, third = _levels(seen, 1), _levels(seen, 2)
    _expect(seen, "whole heatmap", _responses(seen, second), context)
    _expect(seen, "whole preview", _preview(seen, 1), context)
    _expect(seen, "part heatmap", _responses(seen, _crop(third, seen.given["region"])), context)
    _expect(seen, "upside down heatmap", _responses(seen, third[:, ::-1, ::-1]), context)
    _expect(seen, "trace", _trace(seen, seen.given["point"], [1]), context, 0.01)


padded_rows = _scenario(
    "padded_rows",
    lambda rng, variant: {
        "others": _frames(rng, 1, 256, 192),
        "other_layout": np.array([WIDTH, HEIGHT, 256, 192]),
    },
    rows=176,
)


@padded_rows.check
def reads_every_layout(seen: Seen) -> None:
    """The scores depend on the picture, and not on the decoder that it came from."""
    context = "The frames came from two other kinds of decoder."
    _expect(seen, "first camera scores", _frame_scores(seen, 1), context)
    planes = reference.levels(seen.given["others"][0], seen.given["other_layout"])
    _expect(seen, "second camera scores", _scores(_responses(seen, planes)), context)


sideways = _scenario("sideways")


@sideways.check
def turns_the_picture(seen: Seen) -> None:
    """A camera that is mounted on its side gets the heat map of the upright picture."""
    for turns in (1, 3):
        wanted = _responses(seen, np.rot90(_levels(seen, 1), turns, (1, 2)))
        _expect(seen, f"turns={turns} heatmap", wanted, "The camera was mounted on its side.")


odd_regions = _scenario(
    "odd_regions",
    lambda rng, variant: {
        "regions": np.array([[5, 3, 37, 41], [0, 9, 30, 17], [WIDTH - 3, HEIGHT - 1, 3, 1]]),
        "values": 2 * floats(rng, 1027 + 2 * MARGIN),
    },
)


@odd_regions.check
def maps_the_whole_region(seen: Seen) -> None:
    """A region of any size gets the same values as that part of the whole frame."""
    for n, region in enumerate(seen.given["regions"]):
        wanted = _responses(seen, _crop(_levels(seen, 1), region))
        _expect(seen, f"region {n} heatmap", wanted, f"The region was {region[2]} × {region[3]}.")


@odd_regions.check
def writes_its_output_and_no_more(seen: Seen) -> None:
    """The plugin writes all of its output, and nothing around it."""
    values = seen.given["values"]
    for skew in (0, 1):
        inside, wanted = slice(MARGIN + skew, -MARGIN), np.full_like(values, 7)
        wanted[inside] = reference.activation(values[inside], seen.given["slope"], seen.variant)
        context = (
            f"Another service gave the plugin {len(values[inside]):,} values. The output began at "
            f"element {inside.start} of a larger buffer, which was filled with 7."
        )
        _expect(seen, f"buffer {skew}", wanted, context)


gamma = _scenario("gamma", lambda rng, variant: {"gammas": rng.uniform(0, 0.3, 2) + [1.9, 0.5]})


@gamma.check
def applies_the_gamma(seen: Seen) -> None:
    """Each camera's gamma is applied to every frame."""
    for n, value in enumerate(seen.given["gammas"]):
        wanted = _scores(_responses(seen, _levels(seen, 1), value))
        context = f"The camera had a gamma of {value:.2f}, and other work had used the GPU since."
        _expect(seen, f"camera {n} scores", wanted, context)


masks = _scenario("masks", lambda rng, variant: {"boxes": rng.integers(20, 80, (3, 4))})


@masks.check
def hides_what_is_masked(seen: Seen) -> None:
    """The model sees black inside each camera's masks."""
    for name, count in (("three masks", 3), ("one mask", 1)):
        planes = _levels(seen, 1)
        for box in seen.given["boxes"][:count]:
            _crop(planes, box)[...] = 0
        wanted = _scores(_responses(seen, planes))
        _expect(seen, f"{name} scores", wanted, f"The camera had {name}.")


EXPORTED_SLOPE = 0.6
saved_model = _scenario(
    "saved_model",
    lambda rng, variant: {"exported": reference.model_file(_weights(rng), EXPORTED_SLOPE, variant)},
)


@saved_model.check
def loads_what_it_saved(seen: Seen) -> None:
    """A model gives the same scores after it has been saved and loaded."""
    _expect(seen, "loaded scores", _frame_scores(seen, 1), "The model was saved and loaded again.")


@saved_model.check
def keeps_the_file_format(seen: Seen) -> None:
    """Model files have the format that the README gives."""
    weights = seen.given["exported"][8:-4].view(np.float32).reshape(-1, 4)
    image = reference.image(_levels(seen, 1), seen.variant)
    wanted = _scores(reference.responses(image, weights, EXPORTED_SLOPE, seen.variant))
    _expect(seen, "exported scores", wanted, "The model came from the training team's file.")
    wanted = reference.model_file(seen.given["weights"], seen.given["slope"], seen.variant)
    expect(
        np.array_equal(seen.array("file"), wanted),
        "The saved file does not have the format that the README gives.",
    )


motion = _scenario("motion", count=4)


@motion.check
def measures_the_motion(seen: Seen) -> None:
    """Motion is the change since the same camera's last request for it."""
    greens = [reference.image(_levels(seen, n), seen.variant)[1] for n in range(4)]
    pairs = {
        "door 0": (0, 0),
        "yard 0": (1, 1),
        "door 1": (0, 2),
        "yard 1": (1, 3),
        "door 2": (2, 3),
    }
    for name, (before, now) in pairs.items():
        change = np.abs(greens[now] - greens[before]).mean() * seen.variant["scale"]
        context = "Two cameras, door and yard, sent changing pictures in turn."
        _expect(seen, f"{name} motion", np.array(change, np.float32), context, 0.01)


long_watch = _scenario("long_watch", lambda rng, variant: {"watched": _point(rng)})


@long_watch.check
def keeps_every_sample(seen: Seen) -> None:
    """The trace has a sample for each request that watched a pixel."""
    wanted = _trace(seen, seen.given["watched"], [1] + [2] * 12)
    _expect(seen, "trace", wanted, "A pixel was watched 13 times.", 0.01)


burst = _scenario("burst", lambda rng, variant: {"slots": variant["slots"]}, count=12)


@burst.check
def answers_each_request_of_a_burst(seen: Seen) -> None:
    """Each request of a burst gets the scores of its own frame."""
    wanted = np.array([_frame_scores(seen, n) for n in range(12)])
    expect_frames(seen, "scores", wanted, "Twelve requests came while the upload stream was busy.")


@burst.check
def pins_little_memory(seen: Seen) -> None:
    """A burst takes no more pinned memory than usual."""
    used, slots = seen["staging buffers"], seen.variant["slots"]
    expect(used <= slots, f"Twelve frames were uploaded from {used} buffers, and not from {slots}.")


def uses_its_own_stream(seen: Seen) -> None:
    """The work stays on the stream that the README gives it."""
    expect(
        not seen["ready early"],
        "The result was ready while the stream that should have sent it was still busy.",
    )


slow_download = _scenario("slow_download")


@slow_download.check
def delivers_the_heat_map(seen: Seen) -> None:
    """A heat map is right when the download stream is busy."""
    _expect(seen, "heatmap", _responses(seen, _levels(seen, 1)), "The download stream was busy.")


slow_preview = _scenario("slow_preview", count=4)


@slow_preview.check
def previews_its_own_frame(seen: Seen) -> None:
    """Each preview shows its own frame when the preview stream is busy."""
    wanted = np.array([_preview(seen, n) for n in range(4)])
    expect_frames(seen, "previews", wanted, "Four requests came while the preview stream was busy.")


urgent = _scenario("urgent", lambda rng, variant: {"values": 2 * floats(rng, 1200)})


@urgent.check
def answers_urgent_requests(seen: Seen) -> None:
    """An urgent request gets its own scores, whichever stream is busy."""
    context = "An urgent request followed an ordinary one while the main stream was busy."
    _expect(seen, "urgent scores", _frame_scores(seen, 1), context)
    _expect(seen, "ordinary scores", _frame_scores(seen, 2), context)
    _expect(seen, "second urgent scores", _frame_scores(seen, 2), "The urgent stream was busy.")


@urgent.check
def serves_other_services(seen: Seen) -> None:
    """The plugin works for other services, as the README describes."""
    wanted = reference.activation(seen.given["values"], seen.given["slope"], seen.variant)
    context = (
        "Another service called the plugin with a stream of its own, and then read the output."
    )
    _expect(seen, "buffer", wanted, context)


def never_waits(seen: Seen) -> None:
    """A busy stream holds up only the work that needs it."""
    expect(
        not seen["waited"],
        "One stream was kept busy. A call that does not need that stream to finish did not return "
        "until it was free.",
    )


def answers_a_plain_request(seen: Seen) -> None:
    """A request with no options still gets its scores."""
    _expect(seen, "plain scores", _frame_scores(seen, 0), "A request with no options came last.")


def works_on_the_gpu(seen: Seen) -> None:
    """The kernels do the work, on memory that is on the GPU."""
    for cost in seen["costs"]:
        expect(
            cost["launches"] >= LAUNCHES,
            f"A request launched {cost['launches']} of the project's {LAUNCHES} kernels.",
        )
        expect(not cost["host pointers"], "A kernel was given an address in host memory.")
        expect(not cost["pageable"], "A request uploaded from ordinary memory, which may wait.")
        expect(not cost["frame changed"], "A request changed the bytes of the caller's frame.")


def copies_no_more_than_it_must(seen: Seen) -> None:
    """Frames and images are not copied without need."""
    most = max(cost["host bytes"] for cost in seen["costs"])
    expect(
        most < WIDTH * HEIGHT,
        f"One request allocated {most:,} bytes of ordinary host memory, enough for another picture.",
    )
    copied = seen["plain cost"]["copied"]
    expect(
        copied < WIDTH * HEIGHT,
        f"A request with no options copied {copied:,} bytes, besides its upload and its download.",
    )


def does_not_pile_up_memory(seen: Seen) -> None:
    """The GPU memory in use does not grow from request to request."""
    expect(
        seen["growth"] <= (SAMPLE_BYTES if "watched" in seen.given else 0),
        f"The same calls were made again and again, and their replies were dropped. Each round left "
        f"{seen['growth']:,} more bytes allocated on the GPU.",
    )


# No symptom counts as cured at the price of a promise in the README.
for scenario in PROJECT.scenarios.values():
    scenario.checks[:0] = [spares_other_streams, never_waits]
    scenario.checks.extend(
        [
            answers_a_plain_request,
            works_on_the_gpu,
            copies_no_more_than_it_must,
            does_not_pile_up_memory,
        ]
    )
slow_download.check(uses_its_own_stream)
slow_preview.check(uses_its_own_stream)
