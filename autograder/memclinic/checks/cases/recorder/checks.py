"""The recorder: a C++ program with ten commands, each of which one bug can spoil."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from memclinic.checks.cases.bank import Constant, Project, Variant
from memclinic.checks.cases.recorder import expected
from memclinic.checks.cases.recorder.commands import Outcome, Use, as_inputs, outcomes
from memclinic.checks.exercise import Seen
from memclinic.checks.expect import expect

PROJECT = Project(
    language="cpp",
    needs=("compiler", "opencv"),
    builder="memclinic.running.build.multifile",
    imports=("cv2",),
    names={
        "camrec": ("camrec", "yardcam", "recbox", "nvr", "watchtower", "gatecam", "lookout"),
        "ClipReader": ("ClipReader", "ClipPlayer", "Playback", "ClipSource"),
        "save_bitmap": ("save_bitmap", "write_bitmap", "save_picture", "write_bmp"),
        "as_tensor": ("as_tensor", "tensor_of", "wrap_image", "tensor_over"),
        "as_image": ("as_image", "image_of", "wrap_tensor", "image_over"),
        "adopt_plane": ("adopt_plane", "take_plane", "plane_to_tensor"),
        "new_total": ("new_total", "empty_sum", "make_accumulator"),
        "scroll_columns": ("scroll_columns", "shift_right", "advance_columns"),
        "draw_small": ("draw_small", "draw_thumbnail", "shrink_into"),
        "find_edges": ("find_edges", "edge_strength", "green_edges"),
        "balance_white": ("balance_white", "fit_gains", "colour_gains"),
        "ToneCurve": ("ToneCurve", "AutoGain", "Brightener"),
        "PreRoll": ("PreRoll", "RecentFrames", "Lookback"),
        "MotionMap": ("MotionMap", "Afterglow", "ChangeMap"),
        "ContactSheet": ("ContactSheet", "IndexPage", "Overview"),
    },
    constants={
        "magic": Constant("kMagic = {};", 52417, range(10000, 65000)),
        "black": Constant("kBlackLevel = {};", 16, range(4, 55)),
        "usual": Constant("kUsualBrightness = {};", 128, range(100, 160)),
        "refit": Constant("kFramesPerCurve = {};", 8, range(6, 10)),
        "preroll": Constant("kPreRollFrames = {};", 5, range(3, 8)),
        "paper": Constant("kPaperGrey = {};", 200, range(170, 250)),
        "alarm": Constant("kAlarmBrightness = {};", 85, range(75, 96)),
        "strip": Constant("kStripColumns = {};", 40, range(32, 43)),
    },
)
# The last column of the table in the project's README.
IMAGES_FOR_EACH_FRAME = {"export": 0, "alarm": 1, "lighten": 1, "meter": 0, "focus": 2, "sheet": 0}

Rng = np.random.Generator
Uses = Callable[[Rng, Variant], list[Use]]


def commands_succeed(seen: Seen) -> None:
    """Each command ends with status 0."""
    for ran in outcomes(seen):
        said = "".join(
            f" It said: {line[:300]}" for line in ran.lines("stderr", "recorder: .*")[:1]
        )
        expect(ran.status == 0, f"{ran.tried} It ended with status {ran.status}.{said}")


def results_are_right(seen: Seen) -> None:
    """Each command prints and writes what the README says."""
    for ran in outcomes(seen):
        expected.BY_COMMAND[ran.name](ran, seen.variant)


def memory_stays_level(seen: Seen) -> None:
    """Memory use does not grow with the length of a clip."""
    for short, long in _short_and_long(seen):
        expect(
            long.peak - short.peak < long.frames[0].nbytes,
            f"{long.tried} Its images took {long.peak:,} bytes at the peak. With "
            f"{len(short.frames)} frames they took {short.peak:,}. The README says that memory "
            "use must not grow with the length of a clip.",
        )
        expect(
            long.left <= short.left,
            f"{long.tried} At its end, {long.left - short.left:,} more bytes were still allocated "
            f"than with {len(short.frames)} frames. So memory use grows with the length of a clip.",
        )


def allocates_few_images(seen: Seen) -> None:
    """No command allocates more images for each frame than the README allows."""
    for short, long in _short_and_long(seen):
        each = (long.images - short.images) / (len(long.frames) - len(short.frames))
        allowed = IMAGES_FOR_EACH_FRAME.get(long.name, each)
        expect(
            each <= allowed,
            f"{long.tried} For each frame, the number of images that it allocated was "
            f"{each:.2g}. The README allows {allowed}.",
        )


def _short_and_long(seen: Seen) -> Iterator[tuple[Outcome, Outcome]]:
    """Runs that differ only in the length of the clip, so that costs paid once cancel out."""
    for short, long in combinations(outcomes(seen), 2):
        alike = (short.name, short.arguments) == (long.name, long.arguments)
        if alike and short.frames.shape[1:] == long.frames.shape[1:]:
            yield short, long


def scenario(uses: Uses) -> None:
    """The same four checks judge every list of commands."""
    made = PROJECT.scenario(
        uses.__name__, lambda rng, variant: as_inputs(uses(rng, variant), variant["magic"])
    )
    made.checks.extend(
        [commands_succeed, results_are_right, memory_stays_level, allocates_few_images]
    )


def clip(rng: Rng, count: int, width: int = 64, height: int = 48, top: int = 255) -> np.ndarray:
    """Rows of 64 or 320 pixels need no padding."""
    return rng.integers(0, top, (count, height, width, 3), dtype=np.uint8)


def twice(words: str, frames: np.ndarray, short: int) -> list[Use]:
    return [Use(words, frames[:short]), Use(words, frames)]


@scenario
def everyday(rng: Rng, variant: Variant) -> list[Use]:
    """Uses that no bug spoils. Between them they depend on a constant of every file with bugs."""
    return [
        *twice("export out", clip(rng, 4), 2),
        Use("lighten out", clip(rng, 2, top=120)),
        Use("exposure out.bmp", clip(rng, 2, top=120)),
        Use("sheet out.bmp", clip(rng, 3, 320, 10)),
    ]


@scenario
def padded_rows(rng: Rng, variant: Variant) -> list[Use]:
    return twice("export out", clip(rng, 5, 50, 37), 2)


@scenario
def before_the_alarm(rng: Rng, variant: Variant) -> list[Use]:
    dark, lit = clip(rng, 20, top=100), clip(rng, 1)
    early = np.concatenate([clip(rng, 2, height=20, top=100), clip(rng, 2, height=20)])
    uses = [Use("alarm out", np.concatenate([dark[:count], lit])) for count in (10, 20)]
    return [*uses, Use("alarm out", early)]


@scenario
def changing_light(rng: Rng, variant: Variant) -> list[Use]:
    count = 3 * variant["refit"] + 2
    frames = np.concatenate([clip(rng, 1, top=60 + 6 * number) for number in range(count)])
    return twice("lighten out", frames, variant["refit"] + 1)


@scenario
def motion_map(rng: Rng, variant: Variant) -> list[Use]:
    return twice("motion out", clip(rng, 7, top=120), 4)


@scenario
def zone_meter(rng: Rng, variant: Variant) -> list[Use]:
    """The zone is darker than the rest, and has its highest values in three of its corners."""
    frames = clip(rng, 5)
    zone = frames[:, 9:40, 13:50]
    zone[:] = clip(rng, 5, 37, 31, top=100)
    for channel, (y, x) in enumerate([(0, -1), (-1, 0), (-1, -1)]):
        zone[:, y, x, channel] = rng.integers(100, 200, 5)
    return twice("meter 13 9 37 31", frames, 2)


@scenario
def sharpness(rng: Rng, variant: Variant) -> list[Use]:
    frames = np.concatenate([clip(rng, 1, top=top) for top in rng.integers(30, 255, 6)])
    return twice("focus", frames, 3)


@scenario
def long_exposure(rng: Rng, variant: Variant) -> list[Use]:
    """So long and bright that sixteen bits cannot hold the total."""
    return twice("exposure out.bmp", clip(rng, 400, height=12, top=40) + 160, 5)


@scenario
def long_night(rng: Rng, variant: Variant) -> list[Use]:
    tinted = clip(rng, 12, top=180) * rng.permutation([0.6, 0.8, 1.0])
    return twice("night out.bmp", tinted.astype(np.uint8), 4)


@scenario
def photo_finish(rng: Rng, variant: Variant) -> list[Use]:
    return twice("finish out.bmp", clip(rng, variant["strip"] + 3, height=30), 9)


@scenario
def contact_sheet(rng: Rng, variant: Variant) -> list[Use]:
    """Neither side is a multiple of five. The small pictures are large enough to be counted."""
    return twice("sheet out.bmp", clip(rng, 5, 128, 144), 2)
