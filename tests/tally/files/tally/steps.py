import ctypes

import numpy as np

GAIN = 17


def amplify(values):
    return values * GAIN


def remember(values):
    return amplify(values).copy(), values.copy()


def first_half(values):
    return amplify(values)[: len(values) // 2]


def through_c(values):
    scaled = amplify(values)
    address = scaled.ctypes.data
    return np.frombuffer(ctypes.string_at(address, values.nbytes), values.dtype)
