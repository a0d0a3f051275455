# fails: keeps_to_the_profile
def bindable(tensor, device, dtype, least, most):
    if not least <= tuple(tensor.shape) <= most:
        raise ValueError("outside the profile")
    return tensor.to(device, dtype).contiguous()
