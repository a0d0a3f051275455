"""The parts of an IPluginV3 that seldom change, so that an exercise can hold just the rest.

Lesson 10 writes all of this out once.
"""

from typing import Any

import numpy as np

from memclinic.cuda.tensorrt import trt

CAPABILITIES = (trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime)
NO_VALUES = np.empty(0, np.float32)


def float_fields(**arrays: np.ndarray) -> Any:
    """A PluginFieldCollection over float32 arrays. Like any, it only borrows them."""
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray) or array.dtype != np.float32:
            raise TypeError(f"the field {name} must be a NumPy array of float32")
    return trt.PluginFieldCollection(
        [
            trt.PluginField(name, array, trt.PluginFieldType.FLOAT32)
            for name, array in arrays.items()
        ]
    )


class Plugin(*CAPABILITIES):  # type: ignore[misc]
    """One input and one output of the same shape and type, linear, in fp32 or fp16.

    A subclass supplies `clone`, `get_fields_to_serialize` and `enqueue`.
    """

    def __init__(self, name: str) -> None:
        for capability in CAPABILITIES:
            capability.__init__(self)
        self.plugin_name, self.plugin_version, self.plugin_namespace = name, "1", ""
        self.num_outputs = 1

    def get_capability_interface(self, kind: Any) -> Any:
        return self

    def get_output_data_types(self, input_types: list[Any]) -> list[Any]:
        return [input_types[0]]

    def get_output_shapes(
        self, inputs: list[Any], shape_inputs: list[Any], expressions: Any
    ) -> list[Any]:
        return [trt.DimsExprs(inputs[0])]

    def supports_format_combination(
        self, position: int, in_out: list[Any], input_count: int
    ) -> bool:
        ours, first = in_out[position].desc, in_out[0].desc
        return (
            ours.format == trt.TensorFormat.LINEAR
            and ours.type == first.type
            and ours.type in (trt.float32, trt.float16)
        )

    def configure_plugin(self, inputs: list[Any], outputs: list[Any]) -> None:
        pass

    def on_shape_change(self, inputs: list[Any], outputs: list[Any]) -> None:
        pass

    def set_tactic(self, tactic: int) -> None:
        """The bindings require it, even of a plugin that has only the default tactic."""

    def attach_to_context(self, context: Any) -> Any:
        return self.clone()

    def enqueue(
        self,
        input_desc: Any,
        output_desc: Any,
        inputs: Any,
        outputs: Any,
        workspace: int,
        stream: int,
    ) -> None:
        """Writes nothing. A builder may call it to time formats, even for a plugin with no kernel yet."""


class Creator(trt.IPluginCreatorV3One):
    """Knows a plugin's name and its float fields. A subclass supplies `create_plugin`."""

    def __init__(self, name: str, *fields: str, version: str = "1") -> None:
        super().__init__()
        self.name, self.plugin_version, self.plugin_namespace = name, version, ""
        self.field_names = float_fields(**dict.fromkeys(fields, NO_VALUES))


class LeakyRelu(Plugin):
    """Everything but the kernel, which is lesson 11."""

    def __init__(self, slope: float) -> None:
        super().__init__("ClinicLeakyRelu")
        self.slope = slope
        self.saved_slope = np.array([slope], np.float32)  # the field only borrows it

    def clone(self) -> "LeakyRelu":
        return type(self)(self.slope)

    def get_fields_to_serialize(self) -> Any:
        return float_fields(slope=self.saved_slope)


class LeakyReluCreator(Creator):
    def __init__(self, plugin_class: type[LeakyRelu] = LeakyRelu) -> None:
        super().__init__("ClinicLeakyRelu", "slope")
        self.plugin_class = plugin_class

    def create_plugin(self, name: str, fields: Any, phase: Any) -> LeakyRelu:
        return self.plugin_class(
            float(next(field.data[0] for field in fields if field.name == "slope"))
        )
