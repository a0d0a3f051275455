# fails: leaves_earlier_results_alone
import torch


class Features:
    def __init__(self, context):
        self.context = context
        self.shape = None
        self.outputs = []
        self.calls = 0

    def resize(self, shape):
        if not self.context.set_input_shape("image", shape):
            raise ValueError(f"shape {shape} is outside the profile")
        self.shape = shape
        halved = tuple(self.context.get_tensor_shape("features"))
        self.outputs = [torch.empty(halved, device="cuda") for _ in range(16)]

    def __call__(self, image):
        if tuple(image.shape) != self.shape:
            self.resize(tuple(image.shape))
        self.calls += 1
        features = self.outputs[self.calls % 16]
        self.context.set_tensor_address("image", image.data_ptr())
        self.context.set_tensor_address("features", features.data_ptr())
        if not self.context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
            raise RuntimeError("the engine did not run")
        return features
