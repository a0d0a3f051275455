"""Building an engine with every result checked, and a plugin's life after that."""

from collections.abc import Sequence
from typing import Any

import onnx.parser

from memclinic.cuda.tensorrt import trt

HEADER = '<ir_version: 9, opset_import: ["" : 18, "clinic" : 1]>\n'
LOGGER = trt.Logger(trt.Logger.ERROR)


def onnx_model(graph: str) -> bytes:
    """A graph in ONNX's text syntax, as the bytes of an .onnx file. Plugins are in the domain `clinic`."""
    return bytes(onnx.parser.parse_model(HEADER + graph).SerializeToString())


def new_network() -> tuple[Any, Any]:
    builder = trt.Builder(LOGGER)
    return builder, builder.create_network(
        1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    )


def parse(model: bytes) -> tuple[Any, Any, Any]:
    """The builder, the network and the parser. Keep all three until the engine is built."""
    builder, network = new_network()
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(model):
        raise RuntimeError("; ".join(str(parser.get_error(n)) for n in range(parser.num_errors)))
    return builder, network, parser


def build(builder: Any, network: Any, parser: Any = None) -> bytes:
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        raise RuntimeError("TensorRT could not build the engine; its log says why")
    return bytes(plan)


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
