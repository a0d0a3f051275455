# fails: is_contiguous
def bindable(tensor, device, dtype, least, most):
    return tensor.to(device, dtype)
