"""Memory that crosses to a worker, a mapping or an extension."""

import cv2
import numpy as np

from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.expect import expect, expect_as_it_was, expect_values, floats, noise

LESSON = "15_workers_and_extensions"
GUARDED = ("compiler",)

SIZES, COUNTS = [(40, 56), (64, 48)], [8, 7]  # of the two datasets


def _detections(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each size and dtype, both mirrored and not. Two samples also have an empty box."""
    given = {"sizes": np.array(SIZES), "counts": np.array(COUNTS)}
    for index in range(max(COUNTS)):
        dtype = np.float32 if index // 2 % 2 else np.uint8
        given[f"image_{index}"] = noise(rng, *SIZES[index // 4]).astype(dtype)
        corners = rng.uniform(1, 15, (3, 2))
        boxes = np.hstack([corners, corners + rng.uniform(1, 9, (3, 2))]).astype(np.float32)
        if index in (1, 4):
            boxes[1, 2] = boxes[1, 0]
        given[f"boxes_{index}"] = boxes
    return given


epochs = Exercise("15-epochs", "python", 2, _detections, needs=GUARDED)


def _expect_epoch(seen: Seen, epoch: int, tried: str) -> None:
    for number, (height, width) in enumerate(SIZES, 1):
        for index in range(COUNTS[number - 1]):
            image, boxes = seen.given[f"image_{index}"], seen.given[f"boxes_{index}"]
            boxes = boxes * np.tile(np.divide((width, height), image.shape[::-1]), 2)
            boxes = boxes[boxes[:, 2] > boxes[:, 0]].astype(np.float32)
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST)
            if index % 2:
                image, boxes[:, [0, 2]] = image[:, ::-1], width - boxes[:, [2, 0]]
            which = f"{index}, epoch {epoch}, dataset {number}"
            expect_values(seen, f"image {which}", image.astype(np.float32) / 255, tried)
            expect_values(seen, f"boxes {which}", boxes, tried, tolerance=1e-4)


@epochs.check
def makes_the_samples(seen: Seen) -> None:
    """The first epoch gives the samples that it gave."""
    for number, count in enumerate(COUNTS):
        length = seen[f"length {number}"]
        expect(length == count, f"A dataset of {count} samples has the length {length}.")
    _expect_epoch(seen, 1, "")


@epochs.check
def repeats_every_epoch(seen: Seen) -> None:
    """The second epoch gives the same samples."""
    _expect_epoch(seen, 2, "The check read every sample twice, and wrote to none before that.")


@epochs.check
def lets_the_caller_write(seen: Seen) -> None:
    """A write to a sample does not reach the next epoch."""
    _expect_epoch(seen, 3, "The check filled the samples of epoch 2 with -1.")


@epochs.check
def loads_once(seen: Seen) -> None:
    """Each index is loaded once."""
    for number, count in enumerate(COUNTS):
        calls = len(seen[f"loaded {number}"])
        message = f"In three epochs of {count} samples, `load` was called {calls} times."
        expect(calls == count, message)


@epochs.check
def allocates_two_blocks(seen: Seen) -> None:
    """A sample takes at most two image-sized blocks."""
    for number, size in enumerate(SIZES):
        for index, blocks in enumerate(seen[f"blocks {number}"]):
            image = seen.given[f"image_{index}"]
            expect(
                blocks <= 2,
                f"Making a sample of size {size} from a cached {image.dtype} image of size "
                f"{image.shape} allocated {blocks} image-sized blocks.",
            )


schedule = Exercise(
    "15-schedule",
    "python",
    2,
    lambda rng: {
        "images": floats(rng, 7, 3, 5),
        "losses": rng.uniform(0.5, 3, (2, 7)).astype(np.float32),
        "contrasts": np.array([1.5, 0.25]),
    },
    needs=GUARDED,
)


@schedule.check
def keeps_its_workers(seen: Seen) -> None:
    """The same two workers load every epoch."""
    workers = seen["workers"]
    expect(
        len(workers[0]) == 2 and all(each == workers[0] for each in workers),
        f"The ids of the worker processes that loaded the three epochs were {workers}.",
    )
    batches = seen["idle batches"]
    expect(batches == 3, f"A loader of 3 samples with a batch size of 1 had {batches} batches.")


@schedule.check
def applies_the_contrast(seen: Seen) -> None:
    """Each epoch has the latest contrast."""
    for epoch, contrast in enumerate([1.0, *seen.given["contrasts"].tolist()], 1):
        tried = f"The contrast was {contrast}."
        expect_values(seen, f"images of epoch {epoch}", seen.given["images"] * contrast, tried)
    tried = "A second Samples had a `load` of its own."
    expect_values(seen, "idle image", np.zeros(2, np.float32), tried)


@schedule.check
def applies_the_weights(seen: Seen) -> None:
    """Each epoch has the latest weights."""
    losses = seen.given["losses"]
    expect_values(seen, "weights of epoch 1", np.ones_like(losses[0]))
    for epoch, given in enumerate(losses, 1):
        tried = f"The check called `reweight` after epoch {epoch}."
        expect_values(seen, f"weights of epoch {epoch + 1}", given / given.mean(), tried)
        expect_as_it_was(seen, f"losses {epoch}", given, "`reweight`")


@schedule.check
def counts_the_loads(seen: Seen) -> None:
    """`usage` counts what the workers have loaded."""
    count = len(seen.given["images"])
    for done, got in enumerate(seen["usage"]):
        wanted = [0 if done else count, done * count]
        expect(
            got == wanted,
            f"After {done} of 3 epochs of {count} samples, `unused()` and `total()` gave {got}, not {wanted}.",
        )
    got = seen["idle usage"]
    expect(got == [2, 1], f"A second Samples loaded 1 of its 3 samples, and its usage was {got}.")


batcher = Exercise(
    "15-batcher",
    "cpp",
    2,
    lambda rng: {
        "image": floats(rng, 13, 21, 32),
        "clip": noise(rng, 2, 9, 11, 32),
        "pixels": floats(rng, 40, 32),
        "weights": floats(rng, 32),
    },
)


@batcher.check
def returns_each_result(seen: Seen) -> None:
    """Each ticket gives its request's scores, in the shape that the request had."""
    given = seen.given
    requests = {
        "float image": given["image"],
        "transposed image": given["image"].transpose(1, 0, 2),
        "byte clip": given["clip"],
        **{f"pixel {index}": pixel for index, pixel in enumerate(given["pixels"])},
    }
    tried = f"The check added {len(requests)} requests, and transposed the first in place after adding it."
    for name, request in requests.items():
        expect_values(seen, name, np.asarray(request @ given["weights"]), tried, tolerance=1e-2)
    tried = "Its only request held bytes, and its network added up each row."
    expect_values(seen, "result of a second Batcher", given["clip"].sum(-1, np.float32), tried)
    tried = "One request held the int64 value 70,000 twice, and another request held halves."
    expect_values(seen, "result of the int64 request", np.array([140000], np.float32), tried)


@batcher.check
def copies_no_float_request(seen: Seen) -> None:
    """`add` does not copy a contiguous float request."""
    message = f"For a contiguous float request, `add` allocated large blocks: {seen['copies']:.0f} of them."
    expect(not seen["copies"], message)


@batcher.check
def lets_the_requests_go(seen: Seen) -> None:
    """After `run`, it keeps no request alive."""
    expect(
        seen["kept"] <= 0,
        f"The caller had dropped its requests, and after `run` {seen['kept']:,.0f} bytes "
        "were still allocated in blocks of a request's size.",
    )


exposure = Exercise(
    "15-exposure",
    "cpp",
    3,
    lambda rng: {"darks": noise(rng, 2, 37, 53), "frames": noise(rng, 3, 37, 53)},
    needs=(*GUARDED, "pybind11"),
    module="exposure",
)


def _first_sum(seen: Seen) -> np.ndarray:
    return (seen.given["frames"][:2].astype(np.float32) - seen.given["darks"]).sum(0)


@exposure.check
def adds_the_frames(seen: Seen) -> None:
    """The total is the sum of the frames, each less the dark frame as that was given."""
    tried = "The check set a dark frame, overwrote its own array with zeros, and added a frame."
    expect_values(seen, "total", _first_sum(seen), tried)


@exposure.check
def shows_later_frames(seen: Seen) -> None:
    """A view shows later calls of `add`."""
    tried = "The check called `total`, added a frame, and read the view."
    expect_values(
        seen, "earlier view", _first_sum(seen), tried, picture=seen.draw("total", "earlier view")
    )


@exposure.check
def restarts(seen: Seen) -> None:
    """`restart` begins a new sum, and earlier views keep their values."""
    frame = seen.given["frames"][2].astype(np.float32)
    tried = "The check called `restart` and added one frame."
    expect_values(seen, "total of the same size", frame, tried)
    expect_values(seen, "total of the other size", frame[1:].T, tried)
    tried = "The check called `restart` twice, dropped the Exposure, and read the view."
    expect_values(seen, "view of the first sum", _first_sum(seen)[3:], tried)
    expect_values(seen, "view of the last sum", frame[1:].T, tried)


@exposure.check
def corrects_in_place(seen: Seen) -> None:
    """`correct` changes any float32 array in place, and refuses other dtypes."""
    wanted = seen.given["frames"][2].astype(np.float32) - seen.given["darks"][1]
    for name in ("whole frame", "crop"):
        expect(not seen[f"{name} refused"], f"`correct` raised TypeError for a float32 {name}.")
        expect_values(seen, name, wanted, f"The check called `correct` with a float32 {name}.")
    expect(
        seen["float64 frame refused"], "`correct` took a float64 array, and raised no TypeError."
    )


@exposure.check
def frees_each_sum(seen: Seen) -> None:
    """A sum is freed when nothing needs it."""
    expect(
        not seen["second sum alive"],
        "After `restart`, the check dropped the only view of the old sum, and that sum stayed allocated.",
    )
    expect(
        not seen["sums alive"],
        f"The Exposure and every view were gone, and {seen['sums alive']} of its 3 sums stayed allocated.",
    )


# Each call of attach: which camera, the offset and the shape.
LAYOUTS = [(0, 64, 3, 19, 31), (0, 0, 2, 5, 7), (1, 4099, 4, 11, 13)]
ring = Exercise(
    "15-ring",
    "python",
    2,
    lambda rng: {"contents": noise(rng, 2, 6000), "layouts": np.array(LAYOUTS)},
)


def _attached(seen: Seen) -> list[int]:
    """The numbers of the calls, or none if one of them returned no tensor."""
    return list(range(1, len(LAYOUTS) + 1)) if "mapped 1" in seen.run.values else []


@ring.check
def returns_a_tensor(seen: Seen) -> None:
    """It returns a tensor of bytes with that shape."""
    for number, (_, _, *shape) in enumerate(LAYOUTS, 1):
        got = seen.buffer(f"tensor {number}")
        expect(
            (got.kind, got.dtype, list(got.shape)) == ("Tensor", "uint8", shape),
            f"For the shape {tuple(shape)}, `attach` returned this: {got.summary}.",
        )


@ring.check
def stays_mapped(seen: Seen) -> None:
    """It lies in the camera's memory, which stays mapped while any view is left."""
    for number in _attached(seen):
        expect(
            seen[f"mapped {number}"],
            "The check attached twice to one name and once to another, and kept only "
            f"`tensor.detach()[1:]` of each. View {number} then pointed outside the camera's memory.",
        )


@ring.check
def shows_what_the_camera_writes(seen: Seen) -> None:
    """It shows what the camera writes later."""
    for number in filter(lambda number: seen[f"mapped {number}"], _attached(seen)):
        camera, offset, *shape = LAYOUTS[number - 1]
        wanted = seen.given["contents"][camera, offset:][: np.prod(shape)].reshape(shape)
        tried = f"The offset was {offset}, and the camera wrote its frames after the call."
        expect_values(seen, f"view {number}", wanted[1:], tried)


@ring.check
def closes_the_mapping(seen: Seen) -> None:
    """The last view closes the mapping and its descriptors, with no error, and the name stays."""
    expect(
        not seen["errors"],
        f"An object raised this as it was destroyed: {''.join(seen['errors'][:1])}.",
    )
    expect(seen["names left"], "The camera's name was unlinked.")
    if _attached(seen):
        mappings, descriptors = seen["still open"]
        expect(
            not mappings and not descriptors,
            f"Every tensor and view was gone. Still open: {mappings} mappings and {descriptors} file descriptors.",
        )
