"""The versions of `to_input` on which 17-regression runs a learner's test. Each is made afresh."""

import weakref
from collections.abc import Callable

import numpy as np
import torch

Convert = Callable[[np.ndarray], torch.Tensor]


def _convert(frame: np.ndarray) -> torch.Tensor:
    planes = np.array(frame[..., ::-1].transpose(2, 0, 1), np.float32, order="C")
    return torch.from_numpy(planes).div_(255)


def plain() -> Convert:
    return _convert


def channels_last() -> Convert:
    """Right too, with other strides and other rounding."""
    return lambda frame: (
        torch.from_numpy(frame.astype(np.float32)).flip(2).permute(2, 0, 1) * (1 / 255)
    )


def ignores_the_row_step() -> Convert:
    def to_input(frame: np.ndarray) -> torch.Tensor:
        step = min(frame.strides[0], frame.shape[1] * abs(frame.strides[1]))
        if step > 0 and frame.strides[1] > 0:  # so that the wrong bytes lie inside the block
            frame = np.lib.stride_tricks.as_strided(frame, strides=(step, *frame.strides[1:]))
        return _convert(frame)

    return to_input


def refuses_negative_strides() -> Convert:
    return lambda frame: torch.from_numpy(frame).flip(2).permute(2, 0, 1).float() / 255


def scales_floats_in_place() -> Convert:
    def to_input(frame: np.ndarray) -> torch.Tensor:
        values = frame.astype(np.float32, copy=False)
        values /= 255
        return torch.from_numpy(values[..., ::-1].transpose(2, 0, 1).copy())

    return to_input


def reuses_its_output() -> Convert:
    outputs: dict[tuple[int, ...], torch.Tensor] = {}

    def to_input(frame: np.ndarray) -> torch.Tensor:
        result = _convert(frame)
        return outputs.setdefault(frame.shape, result).copy_(result)

    return to_input


def remembers_the_last_array() -> Convert:
    last: list[tuple[weakref.ref[np.ndarray], torch.Tensor]] = []

    def to_input(frame: np.ndarray) -> torch.Tensor:
        if not last or last[0][0]() is not frame:
            last[:] = [(weakref.ref(frame), _convert(frame))]
        return last[0][1].clone()

    return to_input


def keeps_every_frame() -> Convert:
    frames = []

    def to_input(frame: np.ndarray) -> torch.Tensor:
        frames.append(frame)
        return _convert(frame)

    return to_input


VERSIONS = (
    plain,
    channels_last,
    ignores_the_row_step,
    refuses_negative_strides,
    scales_floats_in_place,
    reuses_its_output,
    remembers_the_last_array,
    keeps_every_frame,
)


def disguised(make: Callable[[], Convert]) -> Convert:
    """Under one name, so that a test can tell the versions apart only by what they do."""
    convert = make()

    def to_input(frame: np.ndarray) -> torch.Tensor:
        return convert(frame)

    return to_input
