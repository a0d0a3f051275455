import torch


def is_fit(view):
    plain = view.is_cuda and view.dtype == torch.float32 and view.is_contiguous()
    return plain and view.data_ptr() % 256 == 0


def match(context, pair):
    tensors = {}
    for name, view in zip(("left", "right"), pair.split(1)):
        tensors[name] = view if is_fit(view) else torch.empty(view.shape, device="cuda").copy_(view)
        assert context.set_input_shape(name, tuple(view.shape))
    tensors["cost"] = torch.empty(tuple(context.get_tensor_shape("cost")), device="cuda")
    for name, tensor in tensors.items():
        assert context.set_tensor_address(name, int(tensor.data_ptr()))
    assert context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
    return tensors["cost"]
