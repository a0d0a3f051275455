"""All that building an engine does differently on TensorRT 8. Running one takes the same calls."""

from typing import Any

from memclinic.cuda.tensorrt import trt

IN_USE = trt.__version__.startswith("8.") and "rtx" not in trt.__name__
HEADER = '<ir_version: 8, opset_import: ["" : 17, "clinic" : 1]>\n'  # the newest that it parses
NETWORK_FLAG = "EXPLICIT_BATCH"  # it has no strongly typed networks


def configure(config: Any) -> None:
    """Leave out cuDNN's and cuBLAS's kernels: PyTorch brings later releases than it can use."""
    config.set_tactic_sources(0)
