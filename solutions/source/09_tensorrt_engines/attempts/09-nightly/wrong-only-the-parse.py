# fails: reports_a_failed_build
from memclinic import trt
from memclinic.cuda.engines import LOGGER, new_network


def build_engine(model):
    builder, network = new_network()
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(model):
        raise RuntimeError(parser.get_error(0).desc())
    return bytes(builder.build_serialized_network(network, builder.create_builder_config()) or b"")
