# fails: reports_a_bad_file
from memclinic import trt
from memclinic.cuda.engines import LOGGER, new_network


def build_engine(model):
    builder, network = new_network()
    parser = trt.OnnxParser(network, LOGGER)
    parser.parse(model)
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        raise RuntimeError("the engine did not build")
    return bytes(plan)
