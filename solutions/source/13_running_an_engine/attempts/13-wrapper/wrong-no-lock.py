# fails: keeps_threads_apart
import torch
from memclinic import trt

DTYPES = {trt.float32: torch.float32, trt.float16: torch.float16, trt.int32: torch.int32}


def fit(tensor, dtype):
    tensor = tensor.to("cuda", dtype).contiguous()
    return tensor.clone() if tensor.data_ptr() % 256 else tensor


class Inference:
    def __init__(self, engine):
        self.engine = engine
        self.context = engine.create_execution_context()
        self.inputs, self.outputs = {}, {}
        for index in range(engine.num_io_tensors):
            name = engine.get_tensor_name(index)
            is_input = engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
            dtypes = self.inputs if is_input else self.outputs
            dtypes[name] = DTYPES[engine.get_tensor_dtype(name)]

    def __call__(self, **inputs):
        if inputs.keys() != self.inputs.keys():
            raise ValueError(f"the inputs are {list(self.inputs)}, and not {list(inputs)}")
        inputs = {name: fit(tensor, self.inputs[name]) for name, tensor in inputs.items()}
        return self.run(self.context, inputs, torch.cuda.current_stream())

    def run(self, context, inputs, stream):
        for name, tensor in inputs.items():
            if not context.set_input_shape(name, tuple(tensor.shape)):
                raise ValueError(f"{name}: shape {tuple(tensor.shape)} is outside the profile")
        outputs = {
            name: torch.empty(tuple(context.get_tensor_shape(name)), dtype=dtype, device="cuda")
            for name, dtype in self.outputs.items()
        }
        for name, tensor in (inputs | outputs).items():
            if not context.set_tensor_address(name, tensor.data_ptr()):
                raise RuntimeError(f"TensorRT refused the address of {name}; its log says why")
        if not context.execute_async_v3(stream.cuda_stream):
            raise RuntimeError("the engine did not run; TensorRT's log says why")
        return outputs
