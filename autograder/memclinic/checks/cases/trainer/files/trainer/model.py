"""The baseline: steering as a weighted sum of the pixels."""

import torch
from torch import nn

STEP_SIZE = 1.5


class SteeringModel(nn.Module):
    def __init__(self, values):
        """`values` is the number of values in one image."""
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(values))

    def forward(self, images):
        return (images.flatten(1) - 0.5) @ self.weight

    def learn(self, images, steering, pace=1.0):
        """One step of gradient descent. Returns the loss before the step."""
        loss = (self(images) - steering).square().mean()
        self.weight.grad = None
        loss.backward()
        with torch.no_grad():
            self.weight -= self.weight.grad * (pace * STEP_SIZE / len(self.weight))
        return loss.item()

    def predict(self, images):
        with torch.no_grad():
            return self(images)

    def snapshot(self):
        """The model as it is now, for `load_state_dict` or `torch.save`."""
        return {name: value.to("cpu", copy=True) for name, value in self.state_dict().items()}
