# fails: builds_the_next_model
from memclinic import trt
from memclinic.cuda.engines import LOGGER, new_network

errors = []


def build_engine(model):
    builder, network = new_network()
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse(model):
        errors.append(parser.get_error(0).desc())
    if errors:
        raise RuntimeError("; ".join(errors))
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        raise RuntimeError("the engine did not build")
    return bytes(plan)
