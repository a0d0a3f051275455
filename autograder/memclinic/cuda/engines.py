"""Building and loading an engine with every result checked, and a plugin's life after that."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import onnx.parser
import torch

from memclinic.cuda import tensorrt8
from memclinic.cuda.tensorrt import trt

HEADER = '<ir_version: 9, opset_import: ["" : 18, "clinic" : 1]>\n'
LOGGER = trt.Logger(trt.Logger.ERROR)
TURING = (7, 5)
Shape = Sequence[int]


def onnx_model(graph: str) -> bytes:
    """A graph in ONNX's text syntax, as the bytes of an .onnx file. Plugins are in the domain `clinic`."""
    header = tensorrt8.HEADER if tensorrt8.IN_USE else HEADER
    return bytes(onnx.parser.parse_model(header + graph).SerializeToString())


def new_network() -> tuple[Any, Any]:
    builder = trt.Builder(LOGGER)
    flags = trt.NetworkDefinitionCreationFlag
    flag = getattr(flags, tensorrt8.NETWORK_FLAG if tensorrt8.IN_USE else "STRONGLY_TYPED")
    return builder, builder.create_network(1 << int(flag))


def parse(model: bytes) -> tuple[Any, Any, Any]:
    """The builder, the network and the parser. Keep all three until the engine is built."""
    builder, network = new_network()
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(model):
        raise RuntimeError("; ".join(str(parser.get_error(n)) for n in range(parser.num_errors)))
    return builder, network, parser


def new_config(builder: Any) -> Any:
    """The settings for an engine that is to run on this machine."""
    config = builder.create_builder_config()
    if tensorrt8.IN_USE:
        tensorrt8.configure(config)
    if hasattr(config, "num_compute_capabilities") and torch.cuda.is_available():
        target(config, torch.cuda.get_device_capability())
    return config


def target(config: Any, capability: tuple[int, int]) -> None:
    """TensorRT-RTX builds for Ampere and later GPUs, unless it is told otherwise. A T4 is older."""
    if capability == TURING:
        config.num_compute_capabilities = 1
        if not config.set_compute_capability(trt.ComputeCapability.CURRENT, 0):
            raise RuntimeError("TensorRT-RTX will not build for this GPU; its log says why")


def build(
    builder: Any, network: Any, parser: Any = None, *, least: Shape = (), most: Shape = ()
) -> bytes:
    """`least` and `most` are the profile of every input that has a dynamic size."""
    config = new_config(builder)
    if most:
        profile = builder.create_optimization_profile()
        for tensor in map(network.get_input, range(network.num_inputs)):
            if -1 in tuple(tensor.shape):
                profile.set_shape(tensor.name, tuple(least), tuple(most), tuple(most))
        config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise RuntimeError("TensorRT could not build the engine; its log says why")
    return bytes(plan)


@cache
def _runtime() -> Any:
    """Kept for good, as a runtime must outlive its engines."""
    return trt.Runtime(LOGGER)


def load(plan: bytes | str) -> Any:
    """The engine in these bytes, or in the file of this name."""
    engine = _runtime().deserialize_cuda_engine(
        Path(plan).read_bytes() if isinstance(plan, str) else plan
    )
    if engine is None:
        raise RuntimeError("TensorRT could not load the engine; its log says why")
    return engine


def as_loaded(plugin: Any, creator: Any) -> Any:
    """Take a plugin through what building, saving and loading an engine do to it, with no engine."""
    saved = plugin.clone()
    fields = saved.get_fields_to_serialize()
    return creator.create_plugin(
        saved.plugin_name, fields, trt.TensorRTPhase.RUNTIME
    ).attach_to_context(None)


def descriptor(shape: Sequence[int], dtype: str) -> Any:
    result = trt.PluginTensorDesc()
    result.dims, result.type = (
        trt.Dims(list(shape)),
        getattr(trt, dtype),
    )  # the format starts as LINEAR
    return result
