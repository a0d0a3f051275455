"""TensorRT engines."""

import math

import numpy as np

from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.expect import (
    TENSORRT,
    expect,
    expect_same_memory,
    expect_tensor,
    expect_values,
    floats,
    noise,
)

LESSON = "09_tensorrt_engines"


def _expect_raised(seen: Seen, case: str, kind: str, words: str = "") -> None:
    got, message = seen[case]
    did = f"raised {got} ({message})" if got else f"returned {message}"
    expect(got == kind, f"Given {case}, it {did}. It should raise {kind}.")
    expect(
        words in message,
        f"Given {case}, the message was {message!r}, which does not mention {words!r}.",
    )


nightly = Exercise(
    "09-nightly",
    "python",
    3,
    lambda rng: {"width": rng.integers(9, 99)},
    TENSORRT,
    withheld=("memclinic.cuda.engines:build", "memclinic.cuda.engines:parse"),
    crash_lead=(
        "TensorRT's objects borrow from one another, and the guard does not see them being freed. "
        "A crash like this often means that one of them was used after its last Python reference "
        "had gone."
    ),
)


@nightly.check
def builds_a_good_model(seen: Seen) -> None:
    """A good model gives an engine."""
    expect(seen["type"] == "bytes", f"The result is of type {seen['type']}, not bytes.")
    expect(
        seen["has the output"],
        f"The {seen['size']:,} bytes that came back are not an engine for this model.",
    )


@nightly.check
def reports_a_bad_file(seen: Seen) -> None:
    """A model that does not parse raises RuntimeError, with the parser's explanation."""
    _expect_raised(seen, "a file that was cut short", "RuntimeError", seen["the parser says"])
    _expect_raised(seen, "an unknown operator", "RuntimeError", "not found")


@nightly.check
def reports_a_failed_build(seen: Seen) -> None:
    """A model that parses and does not build raises RuntimeError."""
    _expect_raised(seen, "dynamic sizes and no profile", "RuntimeError")


@nightly.check
def builds_the_next_model(seen: Seen) -> None:
    """Earlier calls have no effect on a later one."""
    _, message = seen["an unknown operator"]
    expect(
        seen["the parser says"] not in message,
        "Given an unknown operator, the message repeated the error of an earlier call, whose file "
        f"was cut short: {seen['the parser says']!r}.",
    )
    got, message = seen["a second good model"]
    lead = "After the bad models it was given a second good one"
    expect(not got, f"{lead}, and raised {got} ({message}).")
    expect(
        seen["has only the second output"], f"{lead}. The result is not an engine for just that."
    )


outputs = Exercise("09-outputs", "python", 3, lambda rng: {}, TENSORRT)


@outputs.check
def marks_the_tensors(seen: Seen) -> None:
    """The named tensors become outputs, and the engine builds."""
    for names, found in (
        (["right", "where"], seen["outputs"]),
        (["gap"], seen["outputs with gap"]),
        ([], seen["outputs with nothing"]),
    ):
        wanted = sorted(["best", *names])
        expect(
            sorted(found) == wanted,
            f"After expose(network, {names}), the network's outputs are {sorted(found)}. They "
            f"should be {wanted}, as 'best' was an output already.",
        )


@outputs.check
def refuses_unknown_names(seen: Seen) -> None:
    """A name that no layer's output has raises KeyError, and nothing is marked."""
    for case, unknown, after in (
        ("the names left and rihgt", "rihgt", "outputs afterwards"),
        ("the names lef and right", "lef", "outputs after lef"),
        ("the name compare, which is a layer's", "compare", "outputs after compare"),
        ("the name pair, which is the network's input", "pair", "outputs after pair"),
    ):
        _expect_raised(seen, case, "KeyError", unknown)
        expect(
            seen[after] == ["best"],
            f"Given {case}, it raised KeyError but changed the network's outputs from ['best'] "
            f"to {seen[after]}.",
        )


hand_made = Exercise(
    "09-filter",
    "python",
    2,
    lambda rng: {"gains": floats(rng, 3)[[0, 1, 2, 0]]},  # one gain comes twice
    (*TENSORRT, "compiler"),
)


@hand_made.check
def returns_the_convolution(seen: Seen) -> None:
    """It returns a 3 × 3 convolution of `x` to 3 channels."""
    found = seen.run.values.get("returned instead")
    expect(not found, f"It returned {found}, not a convolution layer.")
    for number, layer in enumerate(seen["layers"], 1):
        expect(layer["reads x"], f"The input of layer {number} is not the `x` that it was given.")
        size, channels = " × ".join(map(str, layer["kernel"])), layer["channels"]
        expect(
            (layer["kernel"], channels) == ([3, 3], 3),
            f"Layer {number} has a kernel of {size} and {channels} channels, not 3 × 3 and 3.",
        )
    expect(seen["layers of the second network"], "Given a second network, it added no layer to it.")


@hand_made.check
def keeps_each_layers_weights(seen: Seen) -> None:
    """When the engine is built, each layer has its own weights."""
    expect("returned instead" not in seen.run.values, "There is no layer to look in.")
    gains = seen.given["gains"]
    for number, gain in enumerate(gains, 1):
        context = f"{len(gains)} filters were added, and then the engine was built."
        expect_values(seen, f"weights of layer {number}", np.full(81, gain, np.float32), context)


binding = Exercise("09-binding", "python", 3, lambda rng: {"frame": noise(rng, 1, 19, 31, 3)})
# Each kind of tensor that the driver passes, with the alignment that it asks for.
UNFIT = {
    "permuted bytes": 64,
    "permuted floats": 64,
    "a crop": 64,
    "the second of a batch": 64,
    "contiguous bytes": 64,
    "every other image": 64,
    "an unaligned array": 64,
    "a slice aligned to 32 bytes": 64,
    "a slice aligned to 8 bytes": 16,
    "floats for an fp16 engine": 64,
}
FIT = ("a slice aligned to 64 bytes", "a slice aligned to 16 bytes", "halves for an fp16 engine")


@binding.check
def keeps_the_values(seen: Seen) -> None:
    """The result has the values, in the right dtype."""
    planes = seen.given["frame"].transpose(0, 3, 1, 2).astype(np.float32)
    others = {
        "a crop": planes[..., 2:],
        "every other image": np.concatenate([planes, planes + 2]),
        "floats for an fp16 engine": planes.astype(np.float16),
        "halves for an fp16 engine": planes.astype(np.float16),
    }
    for name in (*UNFIT, "a fit tensor", *FIT):
        expect_tensor(seen, f"from {name}")
        expect_values(seen, f"from {name}", others.get(name, planes))


@binding.check
def is_on_the_device(seen: Seen) -> None:
    """It is on the device that was asked for."""
    expect(
        seen["device"] == "meta",
        f"Asked for the device meta, it gave a tensor on {seen['device']}.",
    )


@binding.check
def is_contiguous(seen: Seen) -> None:
    """Its bytes are in reading order."""
    for name in UNFIT:
        result = seen.buffer(f"from {name}")
        packed = tuple(
            result.itemsize * math.prod(result.shape[axis + 1 :])
            for axis in range(len(result.shape))
        )
        steps = zip(result.shape, result.strides, packed, strict=True)
        expect(
            all(size == 1 or stride == wanted for size, stride, wanted in steps),
            f"`from {name}` has strides of {result.strides} bytes; an engine assumes {packed}.",
        )


@binding.check
def is_aligned(seen: Seen) -> None:
    """Its address is a multiple of the alignment."""
    for name, alignment in UNFIT.items():
        past = seen.buffer(f"from {name}").address % alignment
        expect(not past, f"`from {name}` begins {past} bytes past a multiple of {alignment}.")


@binding.check
def is_fit_after_a_move(seen: Seen) -> None:
    """A tensor that changes device is converted and contiguous too."""
    found, wanted = seen["permuted bytes on meta"], "contiguous float32 on meta"
    expect(
        found == wanted,
        f"Given permuted bytes and the device meta, the result is {found}, not {wanted}.",
    )


@binding.check
def copies_only_if_it_must(seen: Seen) -> None:
    """A tensor that is fit already is not copied."""
    expect_same_memory(seen, "from a fit tensor", "fit")
    for name in FIT:
        expect(
            seen.buffer(f"from {name}").address == seen.buffer(name).address,
            f"It copied {name}. That tensor was contiguous and had the right dtype, and its address "
            f"was a multiple of the alignment, which was {seen[f'alignment for {name}']}.",
            seen.draw(name, f"from {name}"),
        )


@binding.check
def keeps_to_the_profile(seen: Seen) -> None:
    """A shape outside the profile raises ValueError, and a shape within it does not."""
    for trial in seen["profiles"]:
        shape, least, most = (tuple(trial[key]) for key in ("shape", "least", "most"))
        within = len(shape) == len(least) and all(
            low <= size <= high for low, size, high in zip(least, shape, most, strict=True)
        )
        got, message = seen[f"shape {shape}"]
        lead = f"Given the shape {shape} and the profile {least} to {most}"
        did = f"raised {got} ({message})" if got else f"returned {message}"
        if within:
            expect(not got, f"{lead}, it {did}. That shape is within the profile.")
        else:
            expect(got == "ValueError", f"{lead}, it {did}. It should raise ValueError.")
