# fails: reuses_its_segments
import torch

HISTORY = 8  # frames


class Matcher:
    def __init__(self, network, height, width):
        self.network = network
        self.shape = (height, width)
        self.far_cost = None
        self.history = None
        self.frames = 0

    def estimate(self, left, right, levels):
        costs = self.network(left, right, levels)
        self.far_cost = costs[0].clone()
        return costs.argmin(0).float()

    def smooth(self, disparity):
        """The mean of the last frames. The first frame stands in for those before it."""
        torch.cuda.empty_cache()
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
