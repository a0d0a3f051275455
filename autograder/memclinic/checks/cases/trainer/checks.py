"""A training input pipeline in Python, with DataLoader workers and a pybind11 extension."""

from collections.abc import Collection
from typing import Any

import numpy as np

from memclinic.checks.cases.bank import Constant, Inputs, Project, Variant
from memclinic.checks.cases.trainer import reference
from memclinic.checks.exercise import Seen
from memclinic.checks.expect import expect, expect_as_it_was, expect_values, noise

PROJECT = Project(
    language="python",
    needs=("compiler", "pybind11"),
    builder="memclinic.running.build.extension_projects",
    names={
        "ClipReader": ("ClipReader", "ClipFile", "RecordedClip", "ClipDecoder"),
        "ImageView": ("ImageView", "PixelGrid", "Raster"),
        "shrink_half": ("shrink_half", "halve_image", "bin_pixels"),
        "smudge_square": ("smudge_square", "flatten_square", "blot_square"),
        "DriveDataset": ("DriveDataset", "FrameDataset", "RoadDataset", "ClipDataset"),
        "BatchSource": ("BatchSource", "BatchFeed", "EpochLoader", "Batcher"),
        "SteeringModel": ("SteeringModel", "LinearDriver", "LaneKeeper"),
        "augment_sample": ("augment_sample", "apply_augmentations", "perturb_sample"),
        "moving_frames": ("moving_frames", "frames_in_motion", "changed_frames"),
        "load_dark_frame": ("load_dark_frame", "read_dark_frame", "dark_frame_of"),
        "mean_error": ("mean_error", "score_model", "squared_error", "measure_error"),
        "fit_model": ("fit_model", "run_training", "train_epochs"),
    },
    constants={
        "black_level": Constant("kBlackLevel = {};", 16, range(4, 60)),
        "even_share": Constant("kEvenShare = {};", 140, range(90, 170)),
        "full_lock": Constant("FULL_LOCK = {}", 540, range(420, 720, 5)),
        "jitter": Constant("JITTER = {}", 0.3, [n / 10000 for n in range(2000, 5000)]),
        "augment_seed": Constant("AUGMENT_SEED = {}", 2718, range(1000, 10000)),
        "shuffle_seed": Constant("SHUFFLE_SEED = {}", 3141, range(1000, 10000)),
        "step_size": Constant("STEP_SIZE = {}", 1.5, [n / 1000 for n in range(1000, 2000)]),
        "decay": Constant("DECAY = {}", 0.9, [n / 1000 for n in range(750, 1000)]),
        "magic": Constant("R{}", 101, range(100, 1000)),
    },
)

HEIGHT, WIDTH = 21, 34
CROP = np.array([3, 5, 14, 22])
BEST_EPOCH = 2


def _angles(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.uniform(-400, 400, shape).astype(np.float32)


def _clip(count: int, **more: Any) -> Inputs:
    return lambda rng, variant: {
        "frames": noise(rng, count, HEIGHT, WIDTH, 3),
        "angles": _angles(rng, count),
        **more,
    }


def _pixels(seen: Seen) -> np.ndarray:
    return reference.decoded(seen.given["frames"], seen.variant).reshape(-1, HEIGHT, WIDTH, 3)


def _steering(seen: Seen) -> np.ndarray:
    return reference.steering_of(seen.given["angles"], seen.variant)


def _expect_samples(
    seen: Seen,
    context: str,
    images: np.ndarray,
    steering: np.ndarray,
    epoch: int = 0,
    name: str = "",
) -> None:
    expect_values(seen, f"{name}images of epoch {epoch}", images.astype(np.float32), context)
    expect_values(seen, f"{name}steering of epoch {epoch}", steering.astype(np.float32), context)


def _expect_augmented(seen: Seen, context: str, steps: Collection[str], *epochs: int) -> None:
    plain = reference.images_of(_pixels(seen)), _steering(seen)
    for epoch in epochs:
        samples = reference.augmented(*plain, seen.variant, epoch, steps)
        _expect_samples(seen, context, *samples, epoch)


def _expect_weights(seen: Seen, name: str, wanted: np.ndarray, context: str) -> None:
    tolerance = 1e-4 * float(np.abs(wanted).max())
    expect_values(seen, name, wanted.astype(np.float32), context, tolerance=tolerance)


def _weights(seen: Seen, epochs: int, **changed: float) -> list[np.ndarray]:
    images = reference.images_of(_pixels(seen))
    variant = {**seen.variant, **changed}
    return list(reference.weights_by_epoch(images, _steering(seen), variant, epochs))


def stays_lean(seen: Seen) -> None:
    """A sample allocates one float image, and no other block of a picture's size."""
    blocks = seen["blocks a sample"]
    expect(
        blocks <= 1,
        f"The pictures are right, but a sample now allocates {blocks:.3g} blocks of a picture's "
        "size. The README promises one.",
    )


def workers_start_once(seen: Seen) -> None:
    """The same two workers serve every epoch."""
    first, *later = map(set, seen["workers"])
    expect(
        len(first) == 2 and all(each == first for each in later),
        "Two workers were asked for, and the README promises that they serve every epoch. "
        f"After each epoch, these worker processes were running: {seen['workers']}.",
    )


everyday = PROJECT.scenario(
    "everyday",
    lambda rng, variant: {
        "frames": noise(rng, 2, 5, HEIGHT, WIDTH, 3),
        "angles": _angles(rng, 2, 5),
        "crop": CROP,
    },
)


@everyday.check
def decodes(seen: Seen) -> None:
    """The extension gives a clip's frames and angles."""
    expect_values(seen, "frame", _pixels(seen)[2], "A clip was decoded.")
    expect_values(seen, "angles", seen.given["angles"][0], "A clip was decoded.")


@everyday.check
def loads(seen: Seen) -> None:
    """Batches are cropped, shrunk, jittered and mirrored as asked."""
    images = reference.images_of(reference.cropped(_pixels(seen), CROP))
    _expect_samples(seen, "The option was --crop.", images, _steering(seen), name="cropped ")
    images = reference.images_of(reference.shrunk(_pixels(seen), seen.variant))
    samples = reference.augmented(images, _steering(seen), seen.variant, 1, {"jitter", "mirror"})
    _expect_samples(seen, "The options were --shrink --jitter --mirror.", *samples, epoch=1)


@everyday.check
def trains(seen: Seen) -> None:
    """The `train` command writes the same model as before."""
    images = reference.images_of(reference.shrunk(_pixels(seen), seen.variant))
    *_, last = reference.weights_by_epoch(images, _steering(seen), seen.variant, 2, shuffle=True)
    _expect_weights(seen, "weights", last, "`train --shrink --epochs 2` wrote model.pt.")


# The clips are long, so that a leak of their angles shows in the process's memory.
summary = PROJECT.scenario("summary", lambda rng, variant: {"angles": _angles(rng, 3, 100_000)})


@summary.check
def ranges_are_right(seen: Seen) -> None:
    """Each clip's summary is of its own angles."""
    angles = seen.given["angles"].astype(float)
    wanted = np.stack([angles.min(axis=1), angles.mean(axis=1), angles.max(axis=1)], axis=1)
    expect_values(seen, "ranges", wanted, "Three clips were summarised.", tolerance=1e-3)


@summary.check
def nothing_is_kept(seen: Seen) -> None:
    """A summary leaves no clip open, and keeps no memory."""
    expect(
        seen["left open"] <= 0,
        f"After 11 summaries of three clips, {seen['left open']} more files were open than before.",
    )
    expect(
        seen["growth"] < 5 * seen.given["angles"].nbytes,
        f"Ten more summaries of the same clips made the process {seen['growth']:,} bytes larger.",
    )


window = PROJECT.scenario("window", _clip(5, crop=CROP))


@window.check
def window_is_shrunk(seen: Seen) -> None:
    """With --crop and --shrink, a sample is the window at half its size."""
    pixels = reference.shrunk(reference.cropped(_pixels(seen), CROP), seen.variant)
    context = f"Frames of {HEIGHT} rows and {WIDTH} columns were cropped and shrunk."
    _expect_samples(seen, context, reference.images_of(pixels), _steering(seen))


window.check(stays_lean)
smudged = PROJECT.scenario("smudged", _clip(5))


@smudged.check
def squares_are_smudged(seen: Seen) -> None:
    """With --smudge, each sample has its square."""
    _expect_augmented(seen, "The option was --smudge.", {"smudge"}, 0)


smudged.check(stays_lean)
# Which picture each frame shows. A picture may come back after another one.
SCENES = np.array([0, 0, 1, 2, 2, 2, 3, 2, 4, 4, 4, 4, 5, 6, 6, 7, 7, 7, 8, 9])


def _drive_with_stops(rng: np.random.Generator, variant: Variant) -> dict[str, Any]:
    frames = noise(rng, SCENES.max() + 1, HEIGHT, WIDTH, 3)[SCENES]
    flicker = rng.integers(0, 2, frames.shape, dtype=np.uint8)
    return {"frames": frames + flicker, "angles": _angles(rng, len(SCENES))}


still = PROJECT.scenario("still", _drive_with_stops)


@still.check
def moving_frames_stay(seen: Seen) -> None:
    """With --skip-still, the frames that differ from the one before them stay."""
    moving = np.diff(SCENES, prepend=-1) != 0
    context = f"The car moves in {moving.sum()} of a clip's {len(moving)} frames."
    kept = len(seen.array("images of epoch 0"))
    expect(kept == moving.sum(), f"{context} --skip-still kept {kept}.")
    images = reference.images_of(_pixels(seen))
    _expect_samples(seen, context, images[moving], _steering(seen)[moving])


@still.check
def holds_few_frames(seen: Seen) -> None:
    """Looking for still frames does not hold the whole clip."""
    frames = seen["peak"] / seen.given["frames"][0].nbytes
    expect(
        frames < len(SCENES) - 2,
        f"Opening a clip of {len(SCENES)} frames took as much memory as {frames:.0f} frames.",
    )


still.check(stays_lean)
cached = PROJECT.scenario("cached", _clip(9))


@cached.check
def cache_changes_nothing(seen: Seen) -> None:
    """With --cache, each epoch has the batches that it has without."""
    _expect_augmented(
        seen, "The options were --cache --jitter --mirror.", {"jitter", "mirror"}, 0, 1
    )


@cached.check
def cache_is_used(seen: Seen) -> None:
    """With --cache, a frame is read from its file only once."""
    context = "The clip's frames were erased on disk after epoch 1, when all were in the cache."
    _expect_augmented(seen, context, {"jitter", "mirror"}, 2)


cached.check(stays_lean)
epochs = PROJECT.scenario("epochs", _clip(7))


@epochs.check
def workers_change_nothing(seen: Seen) -> None:
    """With workers, each epoch has the batches that it has without."""
    _expect_augmented(seen, "The options were --workers 2 --jitter.", {"jitter"}, 0, 1, 5)


epochs.check(workers_start_once)
tallied = PROJECT.scenario("tallied", _clip(7))


@tallied.check
def every_use_is_counted(seen: Seen) -> None:
    """With workers, each epoch adds one to each frame's count."""
    wanted = np.repeat(np.arange(3, dtype=np.int64)[:, None], len(seen.given["angles"]), axis=1)
    context = "With --workers 2, the counts were read at the start and after each of two epochs."
    expect_values(seen, "counts", wanted, context)
    _expect_augmented(seen, "The options were --workers 2 --tally.", (), 0, 1)


tallied.check(workers_start_once)
shifted = PROJECT.scenario("shifted", _clip(24))


@shifted.check
def pictures_move_whole(seen: Seen) -> None:
    """With --shift, the picture moves as a whole, and its edge fills the gap."""
    _expect_augmented(seen, "The option was --shift.", {"shift"}, 0)


@shifted.check
def is_not_right_by_luck(seen: Seen) -> None:
    """The result does not depend on the order in which PyTorch handles the pixels."""
    expect(
        not seen["overlaps"],
        "With --shift, the pictures were right, but only by luck. `watch()` still reports a hazard.",
    )


def _clip_and_dark_frame(rng: np.random.Generator, variant: Variant) -> dict[str, Any]:
    return _clip(3, dark=rng.uniform(0, 20, (HEIGHT, WIDTH, 3)))(rng, variant)


darkened = PROJECT.scenario("darkened", _clip_and_dark_frame)


@darkened.check
def dark_frame_is_subtracted(seen: Seen) -> None:
    """A dark frame of bytes or of floats is subtracted."""
    for dtype in ("uint8", "float32"):
        images = reference.images_of(_pixels(seen) - seen.given["dark"].astype(dtype).astype(float))
        context = f"The dark frame's file held {dtype}."
        _expect_samples(seen, context, images, _steering(seen), name=f"{dtype} ")


@darkened.check
def file_is_only_read(seen: Seen) -> None:
    """The dark frame's file stays as it was."""
    for dtype in ("uint8", "float32"):
        before = seen.given["dark"].astype(dtype)
        expect_as_it_was(seen, f"{dtype} file", before, "Loading batches with --dark")


evaluated = PROJECT.scenario("evaluated", _clip(42))


@evaluated.check
def error_is_right(seen: Seen) -> None:
    """The error is that of the whole clip, and training can go on afterwards."""
    first, second = _weights(seen, 2, decay=1)  # each was the first epoch of its own training
    errors = reference.features(reference.images_of(_pixels(seen))) @ first - _steering(seen)
    expect_values(seen, "error", np.array([np.mean(errors**2)]), "A model was evaluated.")
    _expect_weights(seen, "weights", second, "The model was then trained for another epoch.")


@evaluated.check
def memory_stays_level(seen: Seen) -> None:
    """Evaluating holds a few batches at a time."""
    count, images = len(seen.given["frames"]), seen["peak"] / (seen.given["frames"][0].size * 4)
    expect(
        images <= 6 * reference.BATCH,
        f"Evaluating {count} frames in batches of {reference.BATCH} took as much memory as "
        f"{images:.0f} float images.",
    )


def _overfitted(rng: np.random.Generator, variant: Variant) -> dict[str, Any]:
    """The validation clip has the angles that the model predicts in the middle of its training."""
    clip = _clip(6)(rng, variant)
    images = reference.images_of(reference.decoded(clip["frames"], variant))
    steering = reference.steering_of(clip["angles"], variant)
    *_, weights = reference.weights_by_epoch(images, steering, variant, BEST_EPOCH + 1)
    smoothed = reference.features(images) @ weights * variant["full_lock"]
    angles = [smoothed[0]]
    for mean in smoothed[1:]:
        angles.append(2 * mean - angles[-1])
    return clip | {"validation_angles": np.array(angles, np.float32)}


best = PROJECT.scenario("best", _overfitted)


@best.check
def best_epoch_is_saved(seen: Seen) -> None:
    """With --keep-best, the saved model is that of the epoch with the lowest score."""
    context = f"Of epochs 0 to 4, epoch {BEST_EPOCH} has the lowest validation error."
    _expect_weights(seen, "saved weights", _weights(seen, 5)[BEST_EPOCH], context)
