# fails: exception
"""The plugin's creator was never registered."""

from memclinic.cuda.engines import build, onnx_model, parse

graph = "net (float[1,3] x) => (float[1,3] y) { y = clinic.ClinicLeakyRelu<slope = 0.5>(x) }"
build(*parse(onnx_model(graph)))
