# fails: withheld
from memclinic import trt
from memclinic.cuda.plugins import LeakyReluCreator

creator = LeakyReluCreator()


def register():
    trt.get_plugin_registry().register_creator(creator, "")
