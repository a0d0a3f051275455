def bindable(tensor, device, dtype, least, most):
    if tensor.dim() != len(least) or any(
        tensor.size(n) not in range(least[n], most[n] + 1) for n in range(len(least))
    ):
        raise ValueError("outside the profile")
    return tensor.contiguous().to(device=device, dtype=dtype)
