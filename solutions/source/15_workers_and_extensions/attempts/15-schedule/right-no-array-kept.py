import multiprocessing

import torch
from torch.utils.data import DataLoader


class Usage:
    """How often each sample has been loaded."""

    def __init__(self, count):
        self.visits = torch.zeros(count, dtype=torch.int64)

    def note(self, index):
        self.visits[index] += 1

    def unused(self):
        return int((self.visits == 0).sum())

    def total(self):
        return int(self.visits.sum())


class Samples:
    def __init__(self, load, count):
        self.load = load
        self.usage = Usage(count)
        self.weights = torch.ones(count)
        self.contrast = multiprocessing.RawValue("d", 1.0)

    def __len__(self):
        return len(self.weights)

    def __getitem__(self, index):
        self.usage.note(index)
        return self.load(index) * self.contrast.value, self.weights[index]

    def set_contrast(self, contrast):
        self.contrast.value = contrast

    def reweight(self, losses):
        """Hard samples count for more. The mean weight stays 1."""
        self.weights[:] = losses / losses.mean()


def share_tensors(*owners):
    for owner in owners:
        for value in vars(owner).values():
            if isinstance(value, torch.Tensor):
                value.share_memory_()


def make_loader(samples, batch_size):
    share_tensors(samples, samples.usage)
    return DataLoader(
        samples, batch_size, num_workers=2, persistent_workers=True, multiprocessing_context="fork"
    )
