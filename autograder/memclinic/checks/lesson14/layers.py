"""The checks of a `clinic::Layer`, on what running/tensorrt/trials/layers.cpp reports."""

from collections.abc import Callable, Iterator

import numpy as np

from memclinic.checks.exercise import Check, Failure, Seen
from memclinic.checks.expect import expect
from memclinic.running.reports.faults import annotate

Reference = Callable[[np.ndarray, float], np.ndarray]
LAUNCHES = {  # what may be wrong with one, and how its line is marked
    "host pointer": "passes a host address",
    "other stream": "on another stream",
    "refused launch": "refused",
}


def marked(seen: Seen, event: str, label: str) -> tuple[str, dict[int, str]]:
    """Where an event happened, as " at line N" and as marks for the answer's listing."""
    lines = seen.run.values.get(f"{event} lines", [])
    if event in LAUNCHES:  # the innermost line of a launch is the kernel's own heading
        lines = lines[1:] or lines
    if not lines:
        return "", {}
    callers = [(line, "called from here") for line in lines[1:]]
    return f" at line {lines[0]}", annotate((lines[0], label), *callers)


def expect_output(
    seen: Seen, name: str, wanted: np.ndarray, tried: str, lines: dict[int, str] | None = None
) -> None:
    got = seen.run.arrays[name]
    wrong = ~np.isclose(got, wanted, rtol=1e-4, atol=1e-4)
    if wrong.any():
        first = np.unravel_index(wrong.argmax(), wrong.shape)
        poison = " The check fills unused memory with nan." if np.isnan(got[first]) else ""
        raise Failure(
            f"{tried} {wrong.sum():,} of the {wrong.size:,} output values are wrong. The first, at "
            f"{list(map(int, first))}, is {got[first]:.5g} and should be {wanted[first]:.5g}.{poison}",
            lines=lines,
        )


def _runs(seen: Seen) -> Iterator[tuple[str, np.ndarray, str]]:
    for name, image in seen.given.items():
        if name.startswith("x"):
            yield f"y{name[1:]}", image, f"The engine ran on {' × '.join(map(str, image.shape))}."


def launches_on_device_memory(seen: Seen) -> None:
    """Your kernels are launched, and are given no pointer to host memory."""
    expect(seen["launches"], "No kernel was launched.")
    if argument := seen.run.values.get("host pointer"):
        at, lines = marked(seen, "host pointer", LAUNCHES["host pointer"])
        raise Failure(
            f"Argument {argument} of the launch{at} is an address in host memory. The check left "
            "that kernel out, because reading there would have ruined the CUDA context.",
            lines=lines,
        )


def stays_in_its_buffers(seen: Seen) -> None:
    """It writes only the output, and the workspace that it asked for."""
    asked = f"{seen['workspace bytes']:,.0f} bytes"
    for name, _, tried in _runs(seen):
        expect(not seen[f"{name} input written"], f"{tried} The input was written.")
        expect(not seen[f"{name} output overrun"], f"{tried} Memory beside the output was written.")
        expect(
            not seen[f"{name} workspace overrun"],
            f"{tried} Memory beside the workspace was written. `getWorkspaceSize` asked for {asked}.",
        )


def never_waits(seen: Seen) -> None:
    """`enqueue` returns without waiting for the GPU."""
    if seen["waited"]:
        at, lines = marked(seen, "wait", "waits")
        cause = f" `{seen['wait']}`{at} waited." if at else ""
        raise Failure(
            f"With the stream busy, `enqueue` did not return until it was free.{cause}", lines=lines
        )


def reports_its_status(seen: Seen) -> None:
    """`enqueue` returns 0, unless CUDA refuses a launch."""
    for name, _, tried in _runs(seen):
        status = seen[f"{name} status"]
        expect(status == 0, f"{tried} `enqueue` returned {status:.0f}, which means failure.")
    expect(
        seen["refused status"] != 0,
        "The check made CUDA refuse every launch, and `enqueue` still returned 0. "
        "TensorRT would have passed on an output that nobody wrote.",
    )


def checks(reference: Reference, field: str) -> list[Check]:
    """In the order in which a learner should hear of them."""

    def expect_result(seen: Seen, name: str, image: np.ndarray, tried: str, event: str) -> None:
        at, lines = marked(seen, event, LAUNCHES.get(event, ""))
        if at and event == "refused launch":
            tried += f" CUDA refused the launch{at}: {seen[event]}."
        if at and event == "other stream":
            tried += f" The launch{at} went to another stream."
        expect_output(seen, name, reference(image, float(seen.given["values"][0])), tried, lines)

    def matches_pytorch(seen: Seen) -> None:
        """Built, saved and loaded in a new process, it matches PyTorch for every shape."""
        built = f"It was built with the {field} {seen.given['values'][0]:.4f}, and loaded in a new process."
        for name, image, tried in _runs(seen):
            expect_result(seen, name, image, f"{tried} {built}", "refused launch")

    def keeps_to_the_stream(seen: Seen) -> None:
        """All its work runs in order on the given stream."""
        *_, (_, image, _) = _runs(seen)
        tried = "Earlier work was still running on the given stream."
        expect_result(seen, "on a busy stream", image, tried, "other stream")

    def shares_nothing(seen: Seen) -> None:
        """Two layers of your class can run at the same time."""
        *_, (_, image, _) = _runs(seen)
        tried = f"A second layer, with another {field} and an input of nan, ran after each of your launches."
        expect_result(seen, "beside another", image, tried, "")

    return [
        launches_on_device_memory,
        stays_in_its_buffers,
        matches_pytorch,
        never_waits,
        keeps_to_the_stream,
        shares_nothing,
        reports_its_status,
    ]
