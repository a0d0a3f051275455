# fails: withheld
from memclinic.cuda.engines import build, parse


def build_engine(model):
    return build(*parse(model))
