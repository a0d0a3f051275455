"""Batches of samples, made here or by worker processes."""

import numpy as np
from torch.utils.data import DataLoader

SHUFFLE_SEED = 3141


class BatchSource:
    def __init__(self, dataset, batch=16, workers=0, shuffle=False):
        self.dataset, self.shuffle = dataset, shuffle
        self.order = list(range(len(dataset)))
        self.loader = DataLoader(
            dataset,
            batch_size=batch,
            sampler=self.order,
            num_workers=workers,
            persistent_workers=workers > 0,
            multiprocessing_context="fork" if workers else None,  # an open clip cannot be pickled
        )

    def epoch(self, number):
        """The batches of one epoch, each as (images, steering)."""
        self.dataset.set_epoch(number)
        if self.shuffle:
            rng = np.random.default_rng([SHUFFLE_SEED, number])
            self.order[:] = rng.permutation(len(self.order)).tolist()
        return iter(self.loader)
