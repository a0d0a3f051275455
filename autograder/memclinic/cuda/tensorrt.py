"""The one place where TensorRT is imported: `from memclinic import trt`."""

import ctypes
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from memclinic.running.toolchain import tensorrt_modules


def _link_rtx_libraries() -> Any:
    """TensorRT-RTX's ONNX parser aborts at the first plugin unless libtensorrt_rtx.so lies beside it.

    The wheel ships only libtensorrt_rtx.so.1, so load both from a folder of links that has that name too.
    """
    spec = find_spec("tensorrt_rtx_libs")
    if not spec or not spec.origin:
        return None
    folder = tempfile.TemporaryDirectory()
    for library in sorted(Path(spec.origin).parent.glob("libtensorrt*.so.*"), reverse=True):
        for name in (library.name, library.name.partition(".so")[0] + ".so"):
            Path(folder.name, name).symlink_to(library)
        ctypes.CDLL(str(Path(folder.name, library.name)))
    return folder


_name = next(iter(tensorrt_modules()), None)
if _name is None:
    raise ImportError(
        "TensorRT is not installed. `pip install tensorrt-rtx` builds engines even with no GPU."
    )
_links = _link_rtx_libraries() if _name == "tensorrt_rtx" else None
trt: Any = import_module(_name)
