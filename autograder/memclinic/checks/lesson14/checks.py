"""A C++ plugin in an engine."""

from collections.abc import Callable
from typing import Any

import numpy as np

from memclinic.checks.exercise import Exercise, Failure, Seen
from memclinic.checks.expect import expect, expect_values, floats, leaks_nothing, leaky_relu
from memclinic.checks.kept_engines import PluginEngine
from memclinic.checks.lesson14 import layers
from memclinic.checks.lesson14.layers import expect_output, marked
from memclinic.running import editions

LESSON = "14_cpp_plugins"
IN_AN_ENGINE = ("gpu", editions.CPP)


def _calibrations(rng: np.random.Generator) -> dict[str, Any]:
    return {
        "slopes 0": rng.uniform(0.05, 0.9, 300).astype(np.float32),
        "slopes 1": rng.uniform(0.05, 0.9, 3).astype(np.float32),
        "limits": rng.uniform(2, 9, 2).astype(np.float32),
    }


state = Exercise("14-state", "cpp", 3, _calibrations)


def _expect_settings(seen: Seen, stage: str, event: str) -> None:
    for index, limit in enumerate(seen.given["limits"]):
        slopes = seen.given[f"slopes {index}"]
        tried = f"One of two objects was made from {len(slopes)} slopes and the limit {limit:.3f}."
        channels = seen[f"channels {index} {stage}"]
        expect(channels == len(slopes), f"{tried} {event}, it has {channels:,.0f} channels.")
        found = seen[f"limit {index} {stage}"]
        expect(
            found is not None and abs(found - limit) < 1e-5,
            f"{tried} {event}, its limit is {found}.",
        )
        expect_values(seen, f"slopes {index} {stage}", slopes, f"{tried} {event}:")


@state.check
def outlives_its_fields(seen: Seen) -> None:
    """It keeps its settings when the fields that it was made from are gone."""
    _expect_settings(seen, "as made", "After those fields were freed")


@state.check
def survives_cloning(seen: Seen) -> None:
    """A clone keeps them when the original is gone."""
    _expect_settings(seen, "as cloned", "As a clone")


@state.check
def saves_no_address(seen: Seen) -> None:
    """The saved bytes mean the same in another process."""
    if field := seen.run.values.get("field with an address"):
        raise Failure(
            f"Saved field number {field:.0f} contains an address in this process's memory. "
            "In the process that loads the engine, something else will be there."
        )


@state.check
def survives_saving(seen: Seen) -> None:
    """An object that is made from the saved fields has the same settings."""
    _expect_settings(seen, "as loaded", "Saved and made again")


state.check(leaks_nothing)


def _gains(rng: np.random.Generator, count: int) -> np.ndarray:
    return (np.arange(count) + rng.uniform(1.2, 1.8, count)).astype(np.float32)


pose = Exercise(
    "14-pose",
    "cpp",
    2,
    lambda rng: {"image": floats(rng, 1, 3, 23, 41), "gains": _gains(rng, 4)},
    IN_AN_ENGINE,
    crash_lead="Print each pointer that this line uses.",
)


@pose.check
def builds_what_was_asked(seen: Seen) -> None:
    """The engine loads in a new process, and returns just the tensors that were asked for."""
    tried = 'The outputs "scores", "limbs" and "columns" were asked for, and all are tensors of the network.'
    expect("good" not in seen.run.values, f"{tried} It threw: {seen.run.values.get('good')}")
    expect(seen["bytes"], f"{tried} It returned no bytes.")
    outputs = sorted(seen.run.arrays.keys() - {"image"})
    expect(
        outputs == ["columns", "limbs", "scores"], f"{tried} The engine's outputs are {outputs}."
    )
    backbone, heatmaps, limbs, plugin = seen.given["gains"]
    features = seen.given["image"] * backbone
    expect_output(seen, "limbs", features * limbs, tried)
    expect_output(seen, "scores", features * heatmaps * plugin, tried)


def _expect_refusal(seen: Seen, name: str, tried: str) -> None:
    expect(name in seen.run.values, f"{tried} Nothing was thrown.")
    expect(name in seen[name], f"{tried} The message does not name it: {seen[name]!r}.")


@pose.check
def names_a_missing_tensor(seen: Seen) -> None:
    """For an output that is no tensor of the network, it throws an error that names it."""
    for name in ("prob", "backbone"):
        _expect_refusal(
            seen, name, f'The output "{name}" was asked for, and no tensor has that name.'
        )


@pose.check
def names_a_missing_plugin(seen: Seen) -> None:
    """For a plugin that is not registered, it throws an error that names it."""
    _expect_refusal(seen, "Softmax2d", 'The plugin "Softmax2d" is not registered.')


@pose.check
def reports_a_failed_build(seen: Seen) -> None:
    """If the build fails, it throws."""
    tried = "The network had a dynamic size and no profile, so TensorRT could not build it."
    expect("unbuildable" in seen.run.values, f"{tried} Nothing was thrown.")


def _images(*shapes: tuple[int, ...]) -> Callable[[np.random.Generator], dict[str, Any]]:
    def draw(rng: np.random.Generator) -> dict[str, Any]:
        # Each plane has a level of its own, so that using another plane's mean shows.
        images = [floats(rng, *shape) + floats(rng, *shape[:2], 1, 1) for shape in shapes]
        values = np.array([rng.uniform(0.2, 0.45), rng.uniform(0.55, 0.9)], np.float32)
        return {f"x{index}": image for index, image in enumerate(images)} | {"values": values}

    return draw


def _usual_engine(field: str) -> dict[str, PluginEngine]:
    """What a builder would make of any layer that saves just the field that it was made from."""
    return {"plan": PluginEngine("Answer", field, ("values", 0), ("x0", "x1", "x2"))}


leaky = Exercise(
    "14-leaky-relu",
    "cuda",
    2,
    _images((1, 64, 224, 224), (1, 1, 1, 1), (2, 3, 37, 53)),
    IN_AN_ENGINE,
    engines=_usual_engine("slope"),
)
leaky.checks.extend(layers.checks(leaky_relu, "slope"))

reload = Exercise(
    "14-reload",
    "cpp",
    2,
    lambda rng: {"x": floats(rng, 1, 3, 5, 7), "gains": _gains(rng, 2)},
    IN_AN_ENGINE,
    engines={f"plan {n}": PluginEngine("Gain", "gain", ("gains", n), ("x",)) for n in range(2)},
    withheld=("clinic::Engine",),
    crash_lead="See whether the Model still had a context at that moment.",
)


@reload.check
def destroys_in_order(seen: Seen) -> None:
    """No runtime is destroyed before its engine, and no engine before its context."""
    if early := seen.run.values.get("too early"):
        made = "its engine" if early == "runtime" else "its context"
        _, lines = marked(seen, early, f"destroys the {early}")
        raise Failure(
            f"The {early} was destroyed while {made} was still alive. The check was {seen['doing']}.",
            lines=lines,
        )


@reload.check
def runs_the_latest_engine(seen: Seen) -> None:
    """The context belongs to the engine that was loaded last."""
    first, second = seen.given["gains"]
    expect_output(seen, "first", seen.given["x"] * first, "The Model had just been made.")
    expect_output(seen, "reloaded", seen.given["x"] * second, "The Model had been reloaded.")


@reload.check
def survives_a_damaged_file(seen: Seen) -> None:
    """If a plan cannot be loaded, `reload` throws, and the Model still runs the engine that it had."""
    wanted, tried = seen.given["x"] * seen.given["gains"][1], "`reload` was given a damaged plan."
    expect_output(seen, "after the damaged file", wanted, tried)
    expect("refusal" in seen.run.values, f"{tried} Nothing was thrown.")
    tried = "TensorRT could make no context for the new engine, as happens on a full GPU."
    expect_output(seen, "after the missing context", wanted, tried)
    expect(
        not seen["contexts refused"] or "no context" in seen.run.values,
        f"{tried} Nothing was thrown.",
    )


@reload.check
def frees_the_old_engine(seen: Seen) -> None:
    """An engine and its context are destroyed when they are replaced, and when the Model is."""
    for name, event, needed in (
        ("alive after reloading", "After `reload`", 2),
        ("alive at the end", "After the Model was destroyed", 0),
    ):
        extra = seen[name] - needed
        expect(
            extra <= 0,
            f"{event}, {extra:.0f} of the old engines and contexts had not been destroyed.",
        )


def _centred(image: np.ndarray, gain: float) -> np.ndarray:
    import torch  # only here, as most checks can spare the parent its memory

    x = torch.tensor(image)
    return (gain * (x - x.mean((2, 3), keepdim=True))).numpy()


centre = Exercise(
    "14-centre",
    "cuda",
    2,
    _images((3, 70, 9, 11), (1, 1, 1, 1), (2, 3, 37, 53)),
    IN_AN_ENGINE,
    engines=_usual_engine("gain"),
)


@centre.check
def allocates_nothing(seen: Seen) -> None:
    """It allocates no device memory itself."""
    if call := seen.run.values.get("allocation"):
        at, lines = marked(seen, "allocation", "allocates")
        raise Failure(f"`{call}` was called{at}.", lines=lines)


centre.checks.extend(layers.checks(_centred, "gain"))
