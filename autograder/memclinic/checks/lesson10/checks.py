"""TensorRT plugins."""

from collections.abc import Callable

import numpy as np

from memclinic.checks.exercise import Exercise, Seen
from memclinic.checks.expect import TENSORRT, expect, expect_other_memory, expect_values

LESSON = "10_tensorrt_plugins"

GUARDED = (*TENSORRT, "compiler")


OUR_PLUGIN = "memclinic.cuda.plugins:LeakyRelu"
OUR_CREATOR = "memclinic.cuda.plugins:LeakyReluCreator"
LEAD = (
    "TensorRT calls your methods from C++ and trusts what they return. It also deletes the plugins "
    "that it is given. A crash like this often means that a method returned nothing, or that a "
    "plugin was used after it had been deleted."
)


def _slopes(count: int) -> Callable[[np.random.Generator], dict[str, np.ndarray]]:
    """The attributes of a model's two nodes."""
    return lambda rng: {
        "slopes": rng.uniform(0.2, 0.9, count).astype(np.float32),
        "second": rng.uniform(-0.9, -0.2, 5 if count > 2 else 1).astype(np.float32),
    }


def _expect_hand_overs(seen: Seen) -> None:
    expect("broken" not in seen.run.values, "This cannot be told until each hand-over works.")


def hands_over(seen: Seen) -> None:
    """Creating and cloning each give a new plugin, and saving gives fields."""
    expect("broken" not in seen.run.values, seen.run.values.get("broken", ""))


def is_found(seen: Seen) -> None:
    """The real parser finds the creator, and the builder makes an engine."""
    _expect_hand_overs(seen)
    first_complaint = seen["error"].partition("; In node")[0]  # the second node's is the same
    expect(not seen["error"], f"TensorRT said: {first_complaint}")


def is_saved_in_the_engine(seen: Seen) -> None:
    """The values of each node are in the engine's bytes."""
    _expect_hand_overs(seen)
    expect(not seen["error"], "There is no engine to look in.")
    for node, values, held in (
        ("first", seen.given["slopes"], seen["in the engine"]),
        ("second", seen.given["second"], seen["second in the engine"]),
    ):
        expect(
            held,
            f"The model has two such nodes. The attribute of the {node} begins with "
            f"{values[0]:.4f}, and the engine does not hold it.",
        )


not_found = Exercise(
    "10-not-found", "python", 2, _slopes(1), TENSORRT, crash_lead=LEAD, withheld=(OUR_CREATOR,)
)
not_found.check(is_found)
not_found.check(is_saved_in_the_engine)


@not_found.check
def passes_on_any_slope(seen: Seen) -> None:
    """The plugin receives a slope of 0 too."""
    for found in seen.run.values.get("slope from 0", []):
        expect(
            found == 0,
            f"Given a slope of 0, the creator made a plugin with a slope of {found:.4g}.",
        )


slope = Exercise(
    "10-slope",
    "python",
    3,
    _slopes(2),
    GUARDED,
    crash_lead=LEAD,
    withheld=(OUR_CREATOR, OUR_PLUGIN),
)
slope.check(hands_over)
slope.check(is_found)


@slope.check
def survives_cloning(seen: Seen) -> None:
    """A clone has its original's slope."""
    _expect_hand_overs(seen)
    context = "Two plugins were made, and then each was cloned."
    expect_values(seen, "clones' slopes", seen.given["slopes"], context)


@slope.check
def survives_saving(seen: Seen) -> None:
    """A plugin that is made again from its saved fields has the slope."""
    _expect_hand_overs(seen)
    for name, context in (
        ("loaded slopes", "Each of two plugins was cloned, saved and made again."),
        ("slopes saved together", "Two plugins were both saved, and then each was made again."),
        ("slopes loaded twice", "Each of two loaded plugins was saved and made again once more."),
    ):
        expect_values(seen, name, seen.given["slopes"], context)
    context = "A plugin with a slope of 0 was cloned, saved and made again."
    expect_values(seen, "loaded zero", np.zeros(1, np.float32), context)


slope.check(is_saved_in_the_engine)

half_size = Exercise(
    "10-half-size",
    "python",
    3,
    lambda rng: {"sizes": np.array([(375, 1242), (384, 1249), (1, 1)])},
    TENSORRT,
    crash_lead=LEAD,
)


@half_size.check
def declares_its_output(seen: Seen) -> None:
    """The output is half the size, rounded up."""
    for (height, width), shape in zip(seen.given["sizes"].tolist(), seen["shapes"], strict=True):
        wanted = [2, 3, (height + 1) // 2, (width + 1) // 2]
        expect(
            shape == wanted,
            f"For an input of 2 × 3 × {height} × {width}, TensorRT would allocate {shape}; the kernel writes {wanted}.",
        )
    expect(
        seen["dynamic"] == [2, 3, -1, -1],
        f"For a dynamic height and width, the output was declared as {seen['dynamic']}.",
    )
    for given, shape in seen["in a profile"]:
        wanted = [*given[:2], *((size + 1) // 2 for size in given[2:])]
        expect(
            shape == wanted,
            f"With dynamic sizes and an input of {given}, TensorRT would allocate {shape}; the "
            f"kernel writes {wanted}.",
        )


@half_size.check
def accepts_only_what_it_reads(seen: Seen) -> None:
    """It accepts linear float32, and nothing else."""
    for position, accepted in zip(("input", "output"), seen["accepted"], strict=True):
        expect("LINEAR float32" in accepted, f"For its {position} it refuses LINEAR float32.")
        others = [offer for offer in accepted if offer != "LINEAR float32"]
        more = f", and {len(others) - 4} more" if len(others) > 4 else ""
        expect(not others, f"For its {position} it also accepts {', '.join(others[:4])}{more}.")


channels = Exercise("10-channels", "python", 3, _slopes(37), GUARDED, crash_lead=LEAD)
channels.check(hands_over)
channels.check(is_found)


@channels.check
def keeps_every_slope(seen: Seen) -> None:
    """Clones and loaded plugins have all the slopes, in an array of their own."""
    _expect_hand_overs(seen)
    for name in ("original", "clone", "loaded", "loaded twice"):
        expect_values(seen, name, seen.given["slopes"])
    context = "A second plugin was made, with other slopes."
    expect_values(seen, "second, loaded", seen.given["second"], context)
    expect_values(seen, "first, loaded afterwards", seen.given["slopes"], context)
    expect_other_memory(seen, "clone", "original")
    expect_other_memory(seen, "loaded", "original")


channels.check(is_saved_in_the_engine)
