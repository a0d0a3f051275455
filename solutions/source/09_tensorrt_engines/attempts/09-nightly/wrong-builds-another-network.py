# fails: exception
from memclinic import trt
from memclinic.cuda.engines import LOGGER, new_network


def build_engine(model):
    builder, network = new_network()
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(model):
        raise RuntimeError(parser.get_error(0).desc())
    builder, empty = new_network()
    plan = builder.build_serialized_network(empty, builder.create_builder_config())
    if plan is None:
        raise RuntimeError("the engine did not build")
    return bytes(plan)
