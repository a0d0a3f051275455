"""Answers requests from the test cameras. README.md describes the requests."""

import argparse
from collections import deque
from dataclasses import fields

import numpy as np
import torch
from cameras import open_cameras
from model import Model
from replies import Pending
from server import Server, Streams

# White, red, green, blue and dark.
WEIGHTS = [[1, 1, 1, -4], [2, -1, -1, 0], [-1, 2, -1, 0], [-1, -1, 2, 0], [-1, -1, -1, 1]]
SLOPE = 0.2
OPTIONS = ("region", "heatmap", "preview", "motion", "watch", "urgent")
BUSY_CYCLES = 100_000_000


def numbers(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(","))


def requests(text: str) -> list[tuple[str, int, dict]]:
    """Reads CAMERA:FIRST[-LAST][:OPTION[=NUMBERS]]..."""
    camera, span, *words = text.split(":")
    parts = [word.partition("=") for word in words]
    options = {name: numbers(value) if value else True for name, _, value in parts}
    if camera not in open_cameras() or not set(options) <= set(OPTIONS):
        raise argparse.ArgumentTypeError(f"{text} has an unknown camera or option")
    first, _, last = span.partition("-")
    return [(camera, number, options) for number in range(int(first), int(last or first) + 1)]


def describe(name: str, values: np.ndarray) -> str:
    if name == "heatmap":
        y, x = np.unravel_index(values[0].argmax(), values[0].shape)
        return f"{values.shape}, white from x={x} y={y}, ends {values[-1, -1, -4:]}"
    if name == "preview":
        return f"{values.shape}, brightness {values.mean():.1f}"
    return np.array2string(values)


def answer(label: str, reply: dict[str, Pending]) -> None:
    parts = [f"{name} {describe(name, part.get())}" for name, part in reply.items()]
    print(label, *parts, sep="  ")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requests", nargs="+", type=requests)
    parser.add_argument("--in-flight", type=int, default=1, metavar="N")
    parser.add_argument("--busy", choices=[stream.name for stream in fields(Streams)])
    parser.add_argument("--gamma", type=float)
    parser.add_argument("--mask", type=numbers, action="append", metavar="LEFT,TOP,WIDTH,HEIGHT")
    parser.add_argument("--turns", type=int, default=0)
    parser.add_argument("--save", metavar="FILE")
    parser.add_argument("--load", metavar="FILE")
    return parser.parse_args()


def main() -> None:
    given, cameras = arguments(), open_cameras()
    np.set_printoptions(precision=4, suppress=True, floatmode="fixed")
    model = Model.load(given.load) if given.load else Model(np.array(WEIGHTS), SLOPE)
    if given.save:
        model.save(given.save)
    server = Server(model, Streams())
    for camera in cameras:
        profile = server.profiles[camera]
        profile.turns = given.turns
        if given.gamma:
            profile.set_gamma(given.gamma)
        if given.mask:
            profile.set_masks(given.mask)

    unanswered: deque[tuple[str, dict[str, Pending]]] = deque()
    for camera, number, options in (request for group in given.requests for request in group):
        if given.busy:
            with torch.cuda.stream(getattr(server.streams, given.busy)):
                torch.cuda._sleep(BUSY_CYCLES)
        reply = server.submit(camera, cameras[camera].read(number), **options)
        unanswered.append((f"{camera}:{number}", reply))
        if len(unanswered) >= given.in_flight:
            answer(*unanswered.popleft())
    while unanswered:
        answer(*unanswered.popleft())

    for camera in cameras:
        if len(trace := server.trace(camera)):
            print(f"{camera}: {len(trace)} samples, mean {trace.mean(axis=0)}")
    print(f"GPU memory in use: {torch.cuda.memory_allocated() / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
