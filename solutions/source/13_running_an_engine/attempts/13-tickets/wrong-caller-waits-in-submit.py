# fails: lets_the_caller_go_on
import torch


class Pipelined:
    def __init__(self, context, stream):
        self.context, self.stream = context, stream

    def submit(self, image):
        image = image.float()
        if not self.context.set_input_shape("image", tuple(image.shape)):
            raise ValueError(f"shape {tuple(image.shape)} is outside the engine's profile")
        features = torch.empty(tuple(self.context.get_tensor_shape("features")), device="cuda")
        self.context.set_tensor_address("image", image.data_ptr())
        self.context.set_tensor_address("features", features.data_ptr())
        self.stream.wait_stream(torch.cuda.current_stream())
        if not self.context.execute_async_v3(self.stream.cuda_stream):
            raise RuntimeError("the engine did not run")
        torch.cuda.current_stream().wait_stream(self.stream)
        return features, self.stream.record_event()

    def collect(self, ticket):
        features, finished = ticket
        torch.cuda.current_stream().wait_event(finished)
        return features
