"""Right and wrong ways to run an engine. Arguments: ENGINE_FILE [watch]. A missing file is built."""

import ctypes
import json
import sys
import threading
from pathlib import Path

import numpy as np
import torch
from memclinic.cuda.engines import build, load, onnx_model, parse
from memclinic.memory.watching import MemoryHazard, watch

SHAPE = (4, 800)
graph = "net (float[N,K] x) => (float[N,K] y) { y = Relu(x) }"
saved = Path(sys.argv[1])
if not saved.exists():
    saved.write_bytes(build(*parse(onnx_model(graph)), least=(1, 1), most=SHAPE))
engine = load(str(saved))
context, side, main = (
    engine.create_execution_context(),
    torch.cuda.Stream(),
    torch.cuda.current_stream(),
)
assert context.set_input_shape("x", SHAPE)


def new():
    return torch.randn(SHAPE, device="cuda")


def bind(x, y):
    assert context.set_tensor_address("x", x)
    assert context.set_tensor_address("y", y)


def start(stream=main):
    assert context.execute_async_v3(stream.cuda_stream)


def right_on_the_current_stream():
    for _ in range(3):
        x, y = new(), new()
        bind(x.data_ptr(), y.data_ptr())
        start()
        wanted = x.relu()
        del x
        assert torch.equal(y, wanted)


def right_on_a_side_stream():
    x, y = new(), new()
    bind(x[0].data_ptr(), y.view(-1).view(torch.uint8).data_ptr())
    side.wait_stream(main)
    start(side)
    main.wait_stream(side)
    assert torch.equal(y, x.relu())


def right_with_pinned_memory():
    x, y = torch.randn(SHAPE).pin_memory(), new()
    bind(x.data_ptr(), y.data_ptr())
    start()
    assert torch.equal(y.cpu(), x.relu())


def right_with_memory_from_the_driver():
    driver, address, y = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64(), new()
    assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(y.nbytes)) == 0

    class Foreign:
        def __init__(self):
            layout = {"shape": SHAPE, "typestr": "<f4", "version": 2}
            self.__cuda_array_interface__ = {**layout, "data": (address.value, False)}

    for x in (address.value, torch.as_tensor(Foreign(), device="cuda").fill_(2).data_ptr()):
        bind(x, y.data_ptr())
        start()
        assert y.min().item() == 2


def right_when_another_thread_rebinds():
    y = new()
    bind(new().data_ptr(), y.data_ptr())
    x = new()
    thread = threading.Thread(target=lambda: bind(x.data_ptr(), y.data_ptr()))
    thread.start()
    thread.join()
    start()
    assert torch.equal(y, x.relu())


def right_with_a_list():
    x, y = new(), new()
    torch.cuda.synchronize()
    assert context.execute_v2([int(x.data_ptr()), int(y.data_ptr())])
    assert torch.equal(y, x.relu())


def wrong_temporary():
    y = new()
    bind(new().data_ptr(), y.data_ptr())
    start()


def wrong_temporary_in_a_list():
    y = new()
    context.execute_v2([int(new().data_ptr()), y.data_ptr()])


def wrong_host_tensor():
    context.set_tensor_address("x", torch.zeros(SHAPE).data_ptr())


def wrong_array():
    context.set_tensor_address("x", np.zeros(SHAPE, np.float32).ctypes.data)


def wrong_dtype():
    context.set_tensor_address("y", new().half().data_ptr())


def wrong_strides():
    context.set_tensor_address("x", new().t().data_ptr())


def wrong_alignment():
    context.set_tensor_address("x", new()[1:].data_ptr())


def wrong_size():
    x, y = new(), torch.empty(4, 799, device="cuda")
    bind(x.data_ptr(), y.data_ptr())
    start()


def race_for_the_input():
    x, y = new(), new()
    torch.cuda.synchronize()
    x.fill_(1)
    bind(x.data_ptr(), y.data_ptr())
    start(side)
    torch.cuda.synchronize()


def race_for_the_output():
    x, y = new(), new()
    bind(x.data_ptr(), y.data_ptr())
    side.wait_stream(main)
    start(side)
    y.sum()
    torch.cuda.synchronize()


def race_with_a_free():
    x, y = new(), new()
    bind(x.data_ptr(), y.data_ptr())
    side.wait_stream(main)
    start(side)
    del x
    new()
    torch.cuda.synchronize()


said = {}
for name, case in list(globals().items()):
    if name.startswith(("right_", "wrong_", "race_")) and "watch" not in sys.argv:
        case()
    elif name.startswith(("right_", "wrong_")):
        try:
            with watch():
                case()
        except MemoryHazard as hazard:
            said[name] = str(hazard)
print(json.dumps(said))
