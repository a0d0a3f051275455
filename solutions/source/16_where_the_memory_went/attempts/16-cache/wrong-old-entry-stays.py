# fails: keeps_the_newest
class FeatureCache:
    def __init__(self, budget):
        self.budget = budget
        self.entries = {}  # oldest first

    def put(self, key, tensor):
        if tensor.nbytes > self.budget:
            return
        while sum(entry.nbytes for entry in self.entries.values()) + tensor.nbytes > self.budget:
            del self.entries[next(iter(self.entries))]
        tensor = tensor.detach()
        if tensor.untyped_storage().nbytes() > tensor.nbytes:
            tensor = tensor.clone()
        self.entries[key] = tensor

    def get(self, key):
        return self.entries.get(key)
