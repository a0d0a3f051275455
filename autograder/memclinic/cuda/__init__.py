"""Kernels and TensorRT, for lesson cells, answers and drivers. Imported only in child processes."""
