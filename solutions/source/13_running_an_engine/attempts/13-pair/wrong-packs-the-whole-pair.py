# fails: copies_only_what_it_must
import torch


def bind_input(context, name, view):
    view = view.to("cuda", torch.float32).contiguous()
    if view.data_ptr() % 256:
        view = view.clone()
    if not context.set_input_shape(name, tuple(view.shape)):
        raise ValueError(f"{name} cannot have shape {tuple(view.shape)}")
    context.set_tensor_address(name, view.data_ptr())
    return view


def new_output(context, name, dtype):
    output = torch.empty(tuple(context.get_tensor_shape(name)), dtype=dtype, device="cuda")
    context.set_tensor_address(name, output.data_ptr())
    return output


def match(context, pair):
    pair = pair.contiguous()
    views = bind_input(context, "left", pair[:1]), bind_input(context, "right", pair[1:])
    cost = new_output(context, "cost", torch.float32)
    if not context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
        raise RuntimeError("the engine did not run")
    del views  # only now may other tensors have their blocks
    return cost
