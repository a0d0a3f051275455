# fails: holds_nothing_up
import torch
import torch.nn.functional as F

GLARE = 250  # pixels this bright are headlights, and are not learned
ZONE = 8  # the side of a zone, in pixels


def to_grey(frame):
    return frame.mean(dim=2, dtype=torch.float32)


def by_zone(change):
    return F.avg_pool2d(change[None], ZONE)[0]


class Meter:
    def __init__(self, first, rate, side):
        self.rate, self.side = rate, side
        self.ready = torch.cuda.Event()
        self.learned = torch.cuda.Event()
        self.background = to_grey(first)
        self._lend(self.background)

    def measure(self, frame):
        grey, rates = self._prepare(frame)
        change = self._compare(grey)
        self._learn(grey, rates)
        torch.cuda.current_stream().wait_stream(self.side)
        return by_zone(change)

    def _prepare(self, frame):
        grey = to_grey(frame)
        self._lend(grey)
        rates = torch.where(grey < GLARE, self.rate, 0.0)
        return grey, rates

    def _compare(self, grey):
        torch.cuda.current_stream().wait_event(self.learned)
        change = grey - self.background
        self.ready.record()
        return change.abs_()

    def _learn(self, grey, rates):
        with torch.cuda.stream(self.side):
            self.side.wait_event(self.ready)
            self.background.lerp_(grey, rates)
            self.learned.record()

    def _lend(self, tensor):
        tensor.record_stream(self.side)
