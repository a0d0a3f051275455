# fails: device-use-after-free
"""The engine is given the address of a temporary."""

import torch
from memclinic.cuda import engine_trials
from memclinic.cuda.engines import build, load, onnx_model, parse

engine = load(build(*parse(onnx_model("net (float[1,3] x) => (float[1,3] y) { y = Relu(x) }"))))
context = engine.create_execution_context()
with engine_trials.Trial(__file__).following():
    y = torch.empty(1, 3, device="cuda")
    context.set_tensor_address("x", torch.ones(1, 3, device="cuda").data_ptr())
    context.set_tensor_address("y", y.data_ptr())
    context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
