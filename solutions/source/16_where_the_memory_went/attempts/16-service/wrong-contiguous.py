# fails: keeps_only_the_labels
import torch


def prepare(images):
    batch = images.float().div_(255)
    if (batch.amax(dim=(1, 2)) == 0).any():
        raise ValueError("an image is blank")
    return batch


def best_classes(scores):
    ranking = scores.argsort(dim=1, descending=True)
    return ranking[:, :3].contiguous()


class Service:
    def __init__(self, network):
        self.network = network
        self.labels = {}
        self.failures = []

    def score(self, batch):
        try:
            return self.network(batch)
        except MemoryError:
            if len(batch) == 1:
                raise
        half = len(batch) // 2
        return torch.cat([self.score(batch[:half]), self.score(batch[half:])])

    def handle(self, number, images):
        try:
            self.labels[number] = best_classes(self.score(prepare(images)))
        except (ValueError, MemoryError) as error:
            self.failures.append(f"{number}: {type(error).__name__}: {error}")

    def problems(self):
        return list(self.failures)
