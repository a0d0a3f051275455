"""The frames of several clips, as samples of (image, steering)."""

import clipcodec
import numpy as np
import torch
from torch.utils.data import Dataset

from .augment import augment_sample
from .options import Options
from .recordings import load_dark_frame, moving_frames, steering_of

AUGMENT_SEED = 2718


def to_image(pixels):
    """Height x width x channels bytes as channels x height x width floats, from 0 to 1."""
    return torch.from_numpy(pixels).permute(2, 0, 1).to(torch.float32).div_(255)


class DriveDataset(Dataset):
    def __init__(self, paths, options=Options()):
        self.options = options
        self.frames = []
        for path in paths:
            clip = clipcodec.ClipReader(str(path))
            steering = steering_of(clip)
            numbers = moving_frames(clip) if options.skip_still else range(len(clip))
            self.frames += [(clip, number, steering[number]) for number in numbers]
        self.dark = load_dark_frame(options.dark).div_(255) if options.dark else None
        self.cache = {}
        self.epoch = torch.tensor(0).share_memory_()

        self.uses = torch.zeros(len(self.frames), dtype=torch.int32)
        self.uses.share_memory_()
        self._counts = self.uses.numpy()  # indexing an array is much quicker than indexing a tensor

    def __len__(self):
        return len(self.frames)

    def __getitem__(self, index):
        image = self._image(index)
        if self.dark is not None:
            image.sub_(self.dark)
        rng = np.random.default_rng([AUGMENT_SEED, int(self.epoch), index])
        steering = augment_sample(image, self.frames[index][2], self.options, rng)
        if self.options.tally:
            self._counts[index] += 1
        return image, steering

    def set_epoch(self, epoch):
        self.epoch.fill_(epoch)

    def tally(self):
        """How often each frame has been used."""
        return self._counts.tolist()

    def _image(self, index):
        if not self.options.cache:
            return to_image(self._pixels(index))
        if index not in self.cache:
            self.cache[index] = self._pixels(index).copy()
        return to_image(self.cache[index])

    def _pixels(self, index):
        clip, number, _ = self.frames[index]
        pixels = clip.frame(number)
        if self.options.crop:
            top, left, height, width = self.options.crop
            pixels = pixels[top : top + height, left : left + width]
        return clipcodec.shrink(pixels) if self.options.shrink else pixels
