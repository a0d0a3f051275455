"""Finding a bug, making it certain, shrinking it, and keeping it fixed."""

from typing import Any

import numpy as np

from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.expect import (
    GPU,
    expect,
    expect_as_it_was,
    expect_device,
    expect_values,
    leaks_nothing,
    noise,
)
from memclinic.checks.lesson17 import logs

LESSON = "17_finding_it"
MARGIN, LIMIT, FADE_EVERY = 2, 20, 4


def _clip(rng: np.random.Generator, count: int, height: int, width: int) -> np.ndarray:
    """Frames of which about half the pixels change by more than LIMIT, and some by just that."""
    return rng.integers(90, 160, (count * height, width), dtype=np.uint8)


heatmap = Exercise(
    "17-heatmap",
    "cpp",
    3,
    lambda rng: {"clip": _clip(rng, 10, 37, 53), "other": _clip(rng, 3, 21, 30)},
)


def _heat(frames: np.ndarray) -> np.ndarray:
    heat = np.zeros(frames.shape[1:])
    inner = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    for number, change in enumerate(abs(np.diff(frames.astype(int), axis=0)), 2):
        heat[inner] += change[inner] > LIMIT
        if number % FADE_EVERY == 0:
            heat /= 2
    return heat


def _expect_heat(seen: Seen, name: str, frames: np.ndarray, area: tuple[int, ...]) -> None:
    x, y, width, height = area
    wanted = _heat(frames)[y : y + height, x : x + width].sum()
    expect(
        seen[name] == wanted,
        f"After {len(frames)} frames of {frames.shape[2]} × {frames.shape[1]} pixels, the zone "
        f"cv::Rect{area} had a heat of {seen[name]:g}. It should be {wanted:g}.",
    )


def _frames(seen: Seen, count: int) -> np.ndarray:
    return seen.given["clip"].reshape(10, 37, 53)[:count]


@heatmap.check
def counts_changes(seen: Seen) -> None:
    """A zone's heat is right after the first few frames."""
    for count in (1, 2, 3):
        _expect_heat(seen, f"middle {count}", _frames(seen, count), (9, 6, 31, 20))
    _expect_heat(seen, "other", seen.given["other"].reshape(3, 21, 30), (3, 4, 17, 11))


@heatmap.check
def is_right_anywhere(seen: Seen) -> None:
    """A zone may lie anywhere in the frame."""
    _expect_heat(seen, "corner 3", _frames(seen, 3), (0, 0, 12, 9))
    _expect_heat(seen, "whole 3", _frames(seen, 3), (0, 0, 53, 37))


@heatmap.check
def stays_right(seen: Seen) -> None:
    """A zone's heat stays right in a longer clip, also if the zone was added late."""
    for count in range(4, 11):
        _expect_heat(seen, f"middle {count}", _frames(seen, count), (9, 6, 31, 20))
    _expect_heat(seen, "late", _frames(seen, 10), (20, 11, 7, 5))


@heatmap.check
def names_the_hottest(seen: Seen) -> None:
    """`hottest` names the zone that had the most heat at the last frame."""
    for name, wanted, when in (
        ("hottest at first", -1, "Before any frame"),
        ("hottest with no heat", 0, "After the first frame, when all three zones had no heat"),
        ("hottest", 1, "With the whole frame as zone 1"),
        (
            "hottest, later",
            1,
            "With the whole frame as zone 1, and 300 zones added since the last frame",
        ),
        (
            "hottest of the other",
            0,
            "On a heatmap that had only zone 0 at its last frame, and was then given a hotter one",
        ),
    ):
        expect(seen[name] == wanted, f"{when}, `hottest` returned {seen[name]:g}, not {wanted}.")


heatmap.check(leaks_nothing)


def _with_glare(rng: np.random.Generator, *shape: int) -> np.ndarray:
    frames = noise(rng, *shape)
    frames[1::2, 3:9, 5:14] = 253
    return frames


meter = Exercise(
    "17-meter",
    "python",
    2,
    lambda rng: {
        "frames": _with_glare(rng, 4, 40, 56, 3),
        "small": _with_glare(rng, 5, 16, 24, 3),
        "rates": rng.uniform((0.1, 0.35), (0.2, 0.5)),
    },
    GPU,
)


def _expect_scores(seen: Seen, name: str, clip: str, rate: float, context: str) -> None:
    background, *frames = seen.given[clip].mean(axis=3)
    scores = []
    for grey in frames:
        zones = abs(grey - background).reshape(len(grey) // 8, 8, -1, 8)
        scores.append(zones.mean(axis=(1, 3)))
        background = background + (grey < 250) * rate * (grey - background)
    expect_device(seen, name, "cuda")
    expect_values(seen, name, np.array(scores, np.float32), context, tolerance=1e-2)


@meter.check
def measures_each_frame(seen: Seen) -> None:
    """The scores are right on an idle GPU, and the frames are left alone."""
    context = "The check waited for the GPU after each frame."
    _expect_scores(seen, "scores", "small", seen.given["rates"][0], context)
    expect_as_it_was(seen, "frames", seen.given["small"], "Measuring")


@meter.check
def learns_on_the_side(seen: Seen) -> None:
    """The background is learned on `side`."""
    expect(seen["used the side"], "Over three frames, nothing was computed on the meter's `side`.")


@meter.check
def is_right_when_the_current_stream_is_slow(seen: Seen) -> None:
    """The scores are right when the current stream is slow."""
    context = "During the first call, each operation on the current stream was slow to start."
    _expect_scores(seen, "scores, current stream slow", "frames", seen.given["rates"][1], context)


@meter.check
def is_right_when_the_side_is_slow(seen: Seen) -> None:
    """The scores are right when `side` is slow, and other tensors come to no harm."""
    context = "`side` was busy, and the check filled new tensors on the current stream."
    _expect_scores(seen, "scores, side stream slow", "frames", seen.given["rates"][1], context)
    expect(
        not seen["overwritten"],
        f"The check dropped a meter while `side` was busy, and filled new tensors. Afterwards, "
        f"{seen['overwritten']} of those held other values.",
    )


@meter.check
def holds_nothing_up(seen: Seen) -> None:
    """The host never waits, and a frame's scores do not wait for the learning of that frame."""
    expect(
        seen["main ran ahead"],
        "With `side` busy, the current stream could not finish the first frame's scores.",
    )
    for name, stream in (("ran ahead", "the current stream"), ("ran ahead of the side", "`side`")):
        expect(seen[name], f"With {stream} busy, `measure` did not return until it was free.")


@meter.check
def does_not_pile_up_memory(seen: Seen) -> None:
    """The memory in use does not grow from frame to frame."""
    expect(seen["growth"] <= 0, f"Each frame left {seen['growth']:,} more bytes on the GPU.")


MOST_FRAMES = 20
certain = Exercise(
    "17-certain", "python", 2, lambda rng: {"rings": rng.permutation([0, 0, 2, 5, 8])}
)


def _trials(seen: Seen, *, buggy: bool) -> list[dict[str, Any]]:
    pairs = zip(seen.given["rings"], seen["trials"], strict=True)
    return [trial for ring, trial in pairs if bool(ring) == buggy]


@certain.check
def passes_on_the_fixed_recorder(seen: Seen) -> None:
    """The test passes on the fixed recorder."""
    for trial in _trials(seen, buggy=False):
        expect(not trial["failure"], f"On the fixed recorder, it raised {trial['failure']}")


@certain.check
def relies_on_no_luck(seen: Seen) -> None:
    """It adds at most 20 frames, and `save` does not sleep."""
    for trial in seen["trials"]:
        expect(trial["frames"] <= MOST_FRAMES, f"The test added {trial['frames']:,} frames.")
        expect(
            not trial["slept"], "`save` slept. On a slower machine, the sleep would be too short."
        )


@certain.check
def fails_on_every_buggy_recorder(seen: Seen) -> None:
    """The test fails on every recorder that has the bug."""
    trials = _trials(seen, buggy=True)
    missed = sum(not trial["failure"] for trial in trials)
    expect(
        not missed,
        f"The test passed on {missed} of {len(trials)} recorders that have the bug. They differ in "
        "their number of buffers, and their disk keeps up whenever it can.",
    )


REPORTS = {
    "ignores_the_row_step": "Faces are not recognised, although the whole picture is fine.",
    "refuses_negative_strides": "It has stopped working since we turned on the mirror option.",
    "scales_floats_in_place": "With the HDR camera, the preview goes black after the network has run.",
    "reuses_its_output": "All the images in a batch get the same label.",
    "remembers_the_last_array": "With the camera that has only one buffer, the picture is frozen.",
    "keeps_every_frame": "The server runs out of memory every night.",
}
RIGHT_VERSIONS = 2
regression = Exercise(
    "17-regression",
    "python",
    2,
    lambda rng: {"order": rng.permutation(RIGHT_VERSIONS + len(REPORTS))},
)


@regression.check
def passes_on_right_versions(seen: Seen) -> None:
    """The test passes on every version that keeps the promises."""
    for name, failure in seen["failures"].items():
        expect(name in REPORTS or not failure, f"On a version that is right, it raised {failure}")


@regression.check
def fails_on_every_buggy_version(seen: Seen) -> None:
    """The test fails on every version that breaks one."""
    missed = [report for name, report in REPORTS.items() if not seen["failures"][name]]
    expect(
        not missed,
        f"The test passed on {len(missed)} of {len(REPORTS)} buggy versions. A user of one of them "
        f"wrote: “{''.join(missed[:1])}”",
    )


MOST_REPLAYS, LONG, SHORT = 300, 2000, 40
CRASH = ("size small", "frame", "size large", "size small", "frame")
# The second event of a pair can go only after the first, or the first only after the second.
PAIRS = (("pause", "resume"), ("zone", "no zone"))


def _short_log(rng: np.random.Generator) -> list[str]:
    while True:
        events = list(CRASH)
        for _ in range(rng.integers(1, 5)):
            first, second = sorted(rng.integers(0, len(events), 2))
            opening, closing = PAIRS[rng.integers(2)]
            events.insert(second, closing)
            events.insert(first, opening)
        if logs.replay(events) == logs.replay(CRASH):
            return events


def _logs(rng: np.random.Generator) -> dict[str, np.ndarray]:
    long = ["frame" if rng.random() < 0.9 else "ring" for _ in range(LONG)]
    photo = rng.integers(1100, 1700)
    long[0], long[photo : photo + 2] = "size small", ["size large", "size small"]
    short = [list(CRASH), ["ring", "no zone", "frame"], ["frame"]]
    short += [_short_log(rng) for _ in range(30)]
    return {
        "long": logs.encoded(long, LONG),
        "short": np.array([logs.encoded(log, SHORT) for log in short]),
        "most": np.array([MOST_REPLAYS]),
    }


shrink = Exercise("17-shrink", "python", 2, _logs)


def _finished(seen: Seen) -> list[dict[str, Any]]:
    return [trial for trial in seen["trials"] if not trial["stopped"]]


def _told(trial: dict[str, Any]) -> str:
    given, result = (
        f"{len(events):,} events"
        if isinstance(events, list) and len(events) > 15
        else f"`{events!r:.300}`"
        for events in (trial["log"], trial["result"])
    )
    return f"Given {given}, `shrink` returned {result}."


@shrink.check
def only_removes_events(seen: Seen) -> None:
    """The result is a list of some of the events, in their order. The caller's list is left alone."""
    for trial in _finished(seen):
        remaining = iter(trial["log"])
        in_order = "now" in trial and all(event in remaining for event in trial["result"])
        expect(
            in_order,
            f"{_told(trial)} The caller needs a `list` of some of those events, in their order.",
        )
        expect(trial["after"] == trial["log"], f"{_told(trial)} It changed the caller's list.")


@shrink.check
def keeps_the_failure(seen: Seen) -> None:
    """The result fails in the same way as the whole log."""
    for trial in _finished(seen):
        expect(
            trial.get("now") == trial.get("before"),
            f"{_told(trial)} Replaying that gives `{trial.get('now')!r}`, and the whole log gave "
            f"`{trial.get('before')!r}`.",
        )


@shrink.check
def leaves_nothing_to_remove(seen: Seen) -> None:
    """No single event can be removed from the result."""
    for trial in _finished(seen):
        for index, failure in enumerate(trial.get("without", [])):
            expect(
                failure != trial["before"],
                f"{_told(trial)} That still fails in the same way without the event at index {index}.",
            )


@shrink.check
def replays_few_times(seen: Seen) -> None:
    """A log takes at most 300 replays."""
    for trial, codes in zip(
        seen["trials"], (*seen.given["short"], seen.given["long"]), strict=True
    ):
        expect(
            not trial["stopped"],
            f"On a log of {(codes >= 0).sum():,} events, `shrink` was stopped after {MOST_REPLAYS} replays.",
        )
