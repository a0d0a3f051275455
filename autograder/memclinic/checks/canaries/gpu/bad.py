# fails: cuda-error
"""A kernel is given an index beyond its tensor."""

import torch

torch.ones(3, device="cuda")[torch.tensor([3], device="cuda")].tolist()
