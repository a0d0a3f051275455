"""The few judgements that many checks share, and the inputs that they start from."""

import numpy as np

from memclinic.checks.exercise import Failure, Seen
from memclinic.memory.pictures import Gallery, Picture, is_image
from memclinic.memory.sharing import share_bytes
from memclinic.resources import data_path

HIDDEN_BLOCKS = (
    "That includes any that an operation makes for itself: on the CPU, arithmetic that mixes "
    "bytes and floats converts the bytes into a temporary block first."
)

GPU, TENSORRT = ("gpu",), ("tensorrt",)


def noise(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Random bytes. Never 255, which is what memory that nobody wrote holds under the guard."""
    return rng.integers(1, 255, shape, dtype=np.uint8)


def card(rng: np.random.Generator) -> np.ndarray:
    """The test card in BGR, with enough noise that no stored answer can match it."""
    import cv2  # slow to import, and most verdicts need none of it

    clean = np.asarray(cv2.imread(data_path("test_card.png")), np.int16)
    return (clean + rng.integers(-8, 9, clean.shape)).clip(1, 254).astype(np.uint8)


def floats(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.normal(size=shape).astype(np.float32)


def network_input(frame: np.ndarray) -> np.ndarray:
    """Height × width × channels bytes as channels × height × width floats from 0 to 1."""
    return frame.transpose(2, 0, 1).astype(np.float32) / 255


def leaky_relu(values: np.ndarray, slope: float) -> np.ndarray:
    import torch  # only here, as most checks can spare the parent its memory

    return (
        torch.nn.functional.leaky_relu(torch.tensor(values).float(), slope)
        .numpy()
        .astype(values.dtype)
    )


def expect(holds: object, otherwise: str, picture: Picture | None = None) -> None:
    if not holds:
        raise Failure(otherwise, picture)


def expect_values(
    seen: Seen,
    name: str,
    wanted: np.ndarray,
    context: str = "",
    *,
    tolerance: float = 1e-5,
    picture: Picture | None = None,
) -> None:
    """Shape, dtype and elements. `context` says what was tried, if that is not obvious."""
    got, lead = seen.array(name), f"{context} " if context else ""
    expect(
        got.shape == wanted.shape,
        f"{lead}`{name}` has shape {got.shape}, not {wanted.shape}.",
        picture,
    )
    expect(
        got.dtype == wanted.dtype, f"{lead}`{name}` holds {got.dtype}, not {wanted.dtype}.", picture
    )
    with np.errstate(all="ignore"):
        wrong = ~np.isclose(got, wanted, rtol=1e-5, atol=tolerance)
    if wrong.any():
        first = tuple(int(index) for index in np.argwhere(wrong)[0])
        raise Failure(
            f"{lead}In `{name}`, {wrong.sum():,} of {wrong.size:,} values are wrong. The first, at "
            f"{list(first)}, is {got[first]:.5g} and should be {wanted[first]:.5g}.",
            picture,
        )


def expect_exactly(seen: Seen, name: str, wanted: np.ndarray, context: str) -> None:
    """For values that need no rounding, so that a detour through a narrower dtype shows."""
    expect_values(seen, name, wanted, context)
    got = seen.array(name)
    rounded = np.argwhere(got != wanted)
    if len(rounded):
        first = tuple(rounded[0].tolist())
        raise Failure(
            f"{context} In `{name}`, {len(rounded):,} of {got.size:,} values have lost their last "
            f"digits. The first, at {list(first)}, is {got[first]} and should be {wanted[first]}."
        )


def expect_as_it_was(
    seen: Seen, name: str, before: np.ndarray, event: str, picture: Picture | None = None
) -> None:
    """An input, as the driver read it after `event`, which must not change it."""
    _expect_no_change(name, before, seen.array(name), event, picture)


def expect_lasting(seen: Seen, name: str, event: str, picture: Picture | None = None) -> None:
    """A result, which the driver read again as `NAME, later` after `event`."""
    _expect_no_change(name, seen.array(name), seen.array(f"{name}, later"), event, picture)


def _expect_no_change(
    name: str, before: np.ndarray, now: np.ndarray, event: str, picture: Picture | None
) -> None:
    expect(
        (now.shape, now.dtype) == (before.shape, before.dtype),
        f"{event} changed `{name}` from {before.dtype} of shape {before.shape} "
        f"to {now.dtype} of shape {now.shape}.",
        picture,
    )
    changed = ~np.isclose(now, before, rtol=0, atol=0, equal_nan=True)
    if changed.any():
        first = tuple(int(index) for index in np.argwhere(changed)[0])
        raise Failure(
            f"{event} changed {changed.sum():,} of the {changed.size:,} values in `{name}`. "
            f"The first, at {list(first)}, was {before[first]:.5g} and is now {now[first]:.5g}.",
            picture,
        )


def expect_image(
    seen: Seen, name: str, wanted: np.ndarray, *, bgr: bool = False, tolerance: float = 1e-5
) -> None:
    picture = _side_by_side(seen.array(name), wanted, bgr)
    expect_values(seen, name, wanted, tolerance=tolerance, picture=picture)


def _side_by_side(got: np.ndarray, wanted: np.ndarray, bgr: bool) -> Gallery | None:
    """Your image beside the right one, whether they are stored channels first or last."""
    images = {}
    for title, image in (("yours", got), ("expected", wanted)):
        image = image[0] if image.ndim == 4 and len(image) else image
        if image.ndim == 3 and image.shape[0] == 3:
            image = image.transpose(1, 2, 0)
        if not is_image(image):
            return None
        images[title] = image[..., ::-1] if bgr and image.ndim == 3 else image
    return Gallery(images, reference="expected")


def expect_tensor(seen: Seen, name: str) -> None:
    kind = seen.buffer(name).kind
    expect(kind == "Tensor", f"`{name}` is of type {kind}, and the caller needs a tensor.")


def expect_frames(seen: Seen, name: str, wanted: np.ndarray, context: str) -> None:
    """A stack of frames. If some are in the wrong place, say which they are."""
    got = seen.array(name)
    if got.shape == wanted.shape:
        order = [str(number) for number in range(1, len(wanted) + 1)]
        found = [
            next(
                (
                    n
                    for n, frame in zip(order, wanted, strict=True)
                    if np.allclose(frame, kept, atol=1e-5)
                ),
                "?",
            )
            for kept in got
        ]
        expect(
            found == order or set(found) == {"?"},
            f"{context} `{name}` holds frames {', '.join(found)}.",
        )
    expect_values(seen, name, wanted, context)


def expect_device(seen: Seen, name: str, kind: str) -> None:
    device = seen.buffer(name).device
    expect(device.startswith(kind), f"`{name}` is on {device}, not on {kind}.", seen.draw(name))


def expect_same_memory(seen: Seen, name: str, source: str) -> None:
    ours, theirs = seen.buffer(name), seen.buffer(source)
    inside = theirs.extent[0] <= ours.extent[0] and ours.extent[1] <= theirs.extent[1]
    message = f"`{name}` lies in other memory than `{source}`, so the elements were copied."
    expect(ours.device == theirs.device and inside, message, seen.draw(source, name))


def expect_other_memory(seen: Seen, name: str, source: str) -> None:
    ours, theirs = seen.buffer(name), seen.buffer(source)
    message = f"`{name}` lies in the same memory as `{source}`: a write to one changes the other."
    expect(not share_bytes(ours, theirs), message, seen.draw(source, name))


def leaks_nothing(seen: Seen) -> None:
    """Nothing is left allocated once the results are gone."""
    message = (
        f"After every result had been dropped, {seen['leaked']:,.0f} bytes were still allocated."
    )
    expect(seen["leaked"] <= 0, message)


def runs_ahead(seen: Seen) -> None:
    """The first two calls do not wait."""
    expect(
        seen["ran ahead"],
        "With the stream busy, the first two calls did not return until it was free.",
    )


def spares_other_streams(seen: Seen) -> None:
    """It does not wait for the whole device."""
    expect(
        not seen["waited for others"],
        "An unrelated stream was kept busy, and the call waited for that too.",
    )


def passes_no_host_pointer(seen: Seen) -> None:
    """Your kernel is launched, and is given no pointer to host memory."""
    expect(seen["launches"], "No Kernel was launched.")
    expect(
        not seen["host pointers"],
        f"{''.join(seen['host pointers'][:1])} is an address in host memory.",
    )
