"""What the cars record: clips, their steering angles, and the sensor's dark frames."""

import cv2
import numpy as np
import torch
from clipcodec import ClipReader

FULL_LOCK = 540  # degrees of the steering wheel
STILL = 2.0  # a mean change of a pixel, below which the car is taken to stand


def steering_of(clip):
    """From -1 to 1. Each angle is averaged with the one before, as the sensor is noisy."""
    steering = clip.angles() / FULL_LOCK
    steering[1:] += steering[:-1]
    steering[1:] /= 2
    return steering


def angle_ranges(paths):
    """The least, the mean and the greatest angle of each clip, in degrees."""
    logs = [ClipReader(str(path)).angles() for path in paths]
    return [(float(log.min()), float(log.mean()), float(log.max())) for log in logs]


def moving_frames(clip):
    """The numbers of the first frame, and of each that differs from the one before it."""
    numbers, previous = [], None
    for number in range(len(clip)):
        frame = clip.frame(number)
        if previous is None or cv2.absdiff(frame, previous).mean() >= STILL:
            numbers.append(number)
        previous = frame.copy()
    return numbers


def load_dark_frame(path):
    """Channels x height x width floats, from 0 to 255."""
    stored = np.load(path)
    return torch.from_numpy(stored).permute(2, 0, 1).float()
