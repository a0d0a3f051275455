# fails: leaves_the_allocator_alone
import torch

HISTORY = 8  # frames


class Matcher:
    def __init__(self, network, height, width):
        torch.cuda.set_per_process_memory_fraction(1.0)
        self.network = network
        self.shape = (height, width)
        self.far_cost = None
        self.history = None
        self.frames = 0

    def estimate(self, left, right, levels):
        costs = self.network(left, right, levels)
        self.far_cost = costs[0]
        return costs.argmin(0).float()

    def smooth(self, disparity):
        """The mean of the last frames. The first frame stands in for those before it."""
        if self.frames == 0:
            self.history = disparity.repeat(HISTORY, 1, 1)
        self.history[self.frames % HISTORY] = disparity
        self.frames += 1
        return self.history.mean(0)

    def match(self, left, right, levels):
        assert left.shape == right.shape == self.shape
        return self.smooth(self.estimate(left, right, levels))

    def sky(self):
        """Which pixels of the last frame match with no disparity at all."""
        return self.far_cost < 0.125
