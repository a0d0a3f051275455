# fails: refuses_other_shapes
import torch


class Features:
    def __init__(self, context):
        self.context = context

    def __call__(self, image):
        if not self.context.set_input_shape("image", tuple(image.shape)):
            raise RuntimeError(f"shape {tuple(image.shape)} is outside the engine's profile")
        features = torch.empty(tuple(self.context.get_tensor_shape("features")), device="cuda")
        self.context.set_tensor_address("image", image.data_ptr())
        self.context.set_tensor_address("features", features.data_ptr())
        if not self.context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
            raise RuntimeError("the engine did not run")
        return features
