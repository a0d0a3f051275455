from collections import OrderedDict


class FeatureCache:
    def __init__(self, budget):
        self.budget, self.used, self.entries = budget, 0, OrderedDict()

    def put(self, key, tensor):
        if key in self.entries:
            self.used -= self.entries.pop(key).nbytes
        if tensor.nbytes <= self.budget:
            is_whole = tensor.untyped_storage().nbytes() == tensor.nbytes
            self.entries[key] = tensor.data if is_whole else tensor.data.clone()
            self.used += tensor.nbytes
        while self.used > self.budget:
            self.used -= self.entries.popitem(last=False)[1].nbytes

    def get(self, key):
        return self.entries.get(key)
