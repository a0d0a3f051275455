"""An engine is built around a Python plugin."""

from memclinic import trt
from memclinic.cuda.engines import build, onnx_model, parse
from memclinic.cuda.plugins import LeakyReluCreator

creator = LeakyReluCreator()
assert trt.get_plugin_registry().register_creator(creator, "")
graph = "net (float[1,3] x) => (float[1,3] y) { y = clinic.ClinicLeakyRelu<slope = 0.5>(x) }"
parts = parse(onnx_model(graph))
assert build(*parts)
print(trt.__version__)
