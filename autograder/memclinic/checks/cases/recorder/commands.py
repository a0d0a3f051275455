"""The commands that a scenario runs, and what the recorder did with each. See scenarios.cpp."""

import re
from dataclasses import dataclass

import numpy as np

from memclinic.checks.exercise import Failure, Seen
from memclinic.checks.expect import expect
from memclinic.memory.pictures import Gallery

ROW_ALIGNMENT = 64
PADDING = 255  # which no frame holds


@dataclass(frozen=True)
class Use:
    """A command line, without the program and its clip, and the frames of that clip."""

    words: str
    frames: np.ndarray  # count × height × width × 3 bytes


def as_inputs(uses: list[Use], magic: int) -> dict[str, np.ndarray | int]:
    inputs: dict[str, np.ndarray | int] = {"commands": len(uses)}
    for n, use in enumerate(uses):
        name, _, rest = use.words.partition(" ")
        command = f"recorder {name} yard.clip {rest}".strip()
        count, height, width, _ = use.frames.shape
        doing = f"running `{command}` on {count} frames of {width}x{height}"
        for key, text in (("command", command), ("doing", doing)):
            inputs[f"{key} {n}"] = np.frombuffer(text.encode(), np.uint8)
        inputs[f"clip {n}"] = _clip(use.frames, magic)
    return inputs


def _clip(frames: np.ndarray, magic: int) -> np.ndarray:
    count, height, width, _ = frames.shape
    pitch = -(-width * 3 // ROW_ALIGNMENT) * ROW_ALIGNMENT
    rows = np.full((count, height, pitch), PADDING, np.uint8)
    rows[:, :, : width * 3] = frames.reshape(count, height, width * 3)
    header = np.array([magic, width, height, pitch], np.uint32)
    return np.concatenate([header.view(np.uint8), rows.ravel()])


def frames_of(clip: np.ndarray) -> np.ndarray:
    _, width, height, pitch = map(int, clip[:16].view(np.uint32))
    return clip[16:].reshape(-1, height, pitch)[:, :, : width * 3].reshape(-1, height, width, 3)


@dataclass(frozen=True)
class Outcome:
    """How one command ended."""

    name: str
    arguments: list[str]  # those after the clip
    frames: np.ndarray
    tried: str  # a sentence, to begin a failure with
    status: int
    files: dict[str, np.ndarray]  # with `stdout` and `stderr`
    images: int  # how many image-sized blocks it allocated
    peak: int  # the most bytes that such blocks held at one time
    left: int  # bytes that it never freed

    def lines(self, stream: str, pattern: str) -> list[str]:
        """Only those that match, so that printing something else to debug does no harm."""
        printed = (
            self.files[stream].tobytes().decode(errors="replace") if stream in self.files else ""
        )
        return [line for line in printed.splitlines() if re.fullmatch(pattern, line)]


def outcomes(seen: Seen) -> list[Outcome]:
    return [_outcome(seen, n) for n in range(seen.given["commands"])]


def _outcome(seen: Seen, n: int) -> Outcome:
    command, doing = (seen.given[f"{key} {n}"].tobytes().decode() for key in ("command", "doing"))
    _, name, _, *arguments = command.split()
    arrays = seen.run.arrays.items()
    return Outcome(
        name,
        arguments,
        frames_of(seen.given[f"clip {n}"]),
        f"The check was {doing}.",
        int(seen[f"{n} status"]),
        {key.partition(" ")[2]: data for key, data in arrays if key.startswith(f"{n} ")},
        int(seen[f"{n} images"]),
        int(seen[f"{n} peak"]),
        int(seen[f"{n} left"]),
    )


def expect_pictures(ran: Outcome, wanted: dict[str, np.ndarray], tolerance: int = 0) -> None:
    """These files, and no others in their folder."""
    import cv2

    for path, right in wanted.items():
        expect(path in ran.files, f"{ran.tried} It did not write {path}.")
        got = cv2.imdecode(ran.files[path], cv2.IMREAD_COLOR) if ran.files[path].size else None
        if got is None:
            raise Failure(f"{ran.tried} {path} cannot be read as a picture.")
        expect(
            got.shape == right.shape,
            f"{ran.tried} {path} is {got.shape[1]}x{got.shape[0]}, and should be "
            f"{right.shape[1]}x{right.shape[0]}.",
        )
        wrong = (np.abs(got.astype(int) - right) > tolerance).any(axis=2)
        if wrong.any():
            both = {"yours": got[..., ::-1], "expected": right[..., ::-1]}
            raise Failure(
                f"{ran.tried} In {path}, {wrong.sum():,} of {wrong.size:,} pixels are wrong.",
                Gallery(both, reference="expected"),
            )
    extra = sorted(path for path in ran.files if path.startswith("out/") and path not in wanted)
    expect(not extra, f"{ran.tried} It also wrote {''.join(extra[:1])}, and should not have.")


def expect_lines(ran: Outcome, wanted: np.ndarray, tolerance: float = 0) -> None:
    """A line of numbers for each frame."""
    number = r"-?(\d+(\.\d*)?(e[-+]?\d+)?|nan|inf)"
    lines = ran.lines("stdout", " ".join([number] * wanted.shape[1]))
    expect(
        len(lines) == len(wanted),
        f"{ran.tried} It printed {len(lines)} lines of results, and not {len(wanted)}.",
    )
    for frame, (line, right) in enumerate(zip(lines, wanted, strict=True)):
        expect(
            np.allclose(list(map(float, line.split())), right, rtol=tolerance, atol=0),
            f"{ran.tried} For frame {frame} it printed `{line}`, and should have printed "
            f"`{' '.join(f'{value:g}' for value in right)}`.",
        )
