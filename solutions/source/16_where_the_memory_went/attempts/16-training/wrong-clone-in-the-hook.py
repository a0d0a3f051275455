# fails: keeps_no_activation
import torch


class Average:
    """The weighted mean of the values that were added."""

    def __init__(self):
        self.total, self.weight = torch.zeros(()), 0

    def add(self, value, weight):
        self.total = self.total + value * weight
        self.weight += weight

    def result(self):
        return (self.total / self.weight).item()


class Monitor:
    """Follows the spread of a layer's outputs, which falls to zero if the layer dies."""

    def __init__(self, layer):
        self.spread = torch.zeros(())
        layer.register_forward_hook(self.observe)

    def observe(self, layer, inputs, output):
        self.spread = 0.9 * self.spread + 0.1 * output.clone().std()


class Trainer:
    def __init__(self, model, rate):
        self.model, self.rate = model, rate
        self.monitors = [Monitor(layer) for layer in model]
        self.loss = Average()

    def update(self):
        for parameter in self.model.parameters():
            parameter.data -= self.rate * parameter.grad
            parameter.grad = None

    def step(self, x, y):
        loss = torch.nn.functional.mse_loss(self.model(x), y)
        loss.backward()
        self.update()
        self.loss.add(loss.item(), len(x))

    @torch.no_grad()
    def validate(self, batches):
        error = Average()
        for x, y in batches:
            error.add((self.model(x) - y).abs().mean(), len(x))
        return error.result()

    def report(self):
        spreads = [monitor.spread.item() for monitor in self.monitors]
        return {"loss": self.loss.result(), "spreads": spreads}
