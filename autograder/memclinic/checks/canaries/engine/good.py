"""An engine is built, loaded and run, and behaves as the checks of lesson 13 expect."""

import torch
from memclinic import trt
from memclinic.cuda import engine_trials, streams
from memclinic.cuda.engines import build, load, onnx_model, parse

graph = "net (float[N,K] x) => (float[N,K] y) { y = Relu(x) }"
engine = load(build(*parse(onnx_model(graph)), least=(1, 1), most=(4, 9)))
context, trial = engine.create_execution_context(), engine_trials.Trial(__file__)
streams.prepare()
with trial.following(), torch.cuda.stream(stream := torch.cuda.Stream()):
    assert not context.set_input_shape("x", (5, 9))
    for shape in [(3, 7), (4, 9)]:
        x = torch.randn(shape, device="cuda")
        assert context.set_input_shape("x", shape)
        y = torch.empty(tuple(context.get_tensor_shape("y")), device="cuda")
        assert context.set_tensor_address("x", x.data_ptr())
        assert context.set_tensor_address("y", y.data_ptr())
        assert context.execute_async_v3(stream.cuda_stream)
        assert torch.equal(y, x.relu())
assert trial.runs[-1].addresses == {"x": x.data_ptr(), "y": y.data_ptr()}
print(trt.__version__)
