"""PyTorch has kernels for this GPU, and the driver can launch one of ours."""

import memclinic
import torch
from memclinic.running import toolchain

x = torch.ones(3, device="cuda") + 1
assert x.tolist() == [2, 2, 2]
if toolchain.has_nvrtc():
    source = 'extern "C" __global__ void add(float* x, float y) { x[threadIdx.x] += y; }'
    memclinic.Kernel(source, "add").launch(1, 3, x, 0.5)
    assert x.tolist() == [2.5, 2.5, 2.5]
print(torch.__version__)
