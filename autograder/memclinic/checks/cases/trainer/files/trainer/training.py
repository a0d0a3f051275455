"""The loops over batches."""

import math

import torch

DECAY = 0.9  # of the step size, from one epoch to the next


def mean_error(model, batches):
    """The mean squared error over one epoch."""
    errors = [model.predict(images) - steering for images, steering in batches.epoch(0)]
    return torch.cat(errors).square().mean().item()


def fit_model(model, batches, epochs, validation=None, keep_best=False, say=print):
    """Trains `model`, and returns the state that is to be saved."""
    best, lowest = None, math.inf
    for epoch in range(epochs):
        losses = [model.learn(*batch, pace=DECAY**epoch) for batch in batches.epoch(epoch)]
        line = f"epoch {epoch}: loss {sum(losses) / len(losses):.5f}"
        if validation:
            error = mean_error(model, validation)
            line += f", validation {error:.5f}"
            if keep_best and error < lowest:
                best, lowest = model.snapshot(), error
                line += " (best so far)"
        say(line)
    return best or model.snapshot()
