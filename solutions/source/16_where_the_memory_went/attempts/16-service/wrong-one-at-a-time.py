# fails: halves_only_when_it_must
import torch


def prepare(images):
    batch = images.float().div_(255)
    if (batch.amax(dim=(1, 2)) == 0).any():
        raise ValueError("an image is blank")
    return batch


def best_classes(scores):
    ranking = scores.argsort(dim=1, descending=True)
    return ranking[:, :3].clone()


class Service:
    def __init__(self, network):
        self.network = network
        self.labels = {}
        self.failures = []

    def score(self, batch):
        return torch.cat([self.network(image[None]) for image in batch])

    def handle(self, number, images):
        try:
            self.labels[number] = best_classes(self.score(prepare(images)))
        except (ValueError, MemoryError) as error:
            self.failures.append(f"{number}: {type(error).__name__}: {error}")

    def problems(self):
        return list(self.failures)
